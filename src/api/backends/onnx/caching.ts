// Says how a list of providers keeps what it compiles in a `cacheFolder`.
import { fs, path } from "../../../base/builtins.ts";
import type { CacheUse, LoadSettings, Pairs } from "../descriptor.ts";
import { pairsOf } from "../planning.ts";
import type { CheckedOptions } from "./options.ts";
import type { Ready } from "./providers/setup.ts";

export const WEIGHTS_FOLDER = "config.session.model_external_initializers_file_folder_path";

/** A context model is an ONNX file in which one node stands for each part that a provider compiled. */
const CONTEXT_MODEL = "context.onnx";

/** A plugin's compiler is another of the libraries in its folder. */
function librariesBeside({ plugin }: Ready): string[] {
  if (!plugin) return [];
  const folder = path().dirname(plugin.library);
  const names = fs()
    .readdirSync(folder)
    .filter((name) => /\.(so(\.\d+)*|dll|dylib)$/.test(name));
  return names.sort().map((name) => path().join(folder, name));
}

function canMakeContext(
  { format, outline, options }: LoadSettings<CheckedOptions>,
  providers: readonly Ready[],
): boolean {
  return (
    format === "onnx" &&
    // The nodes that another provider compiled could not be written.
    providers.slice(1).every(({ name }) => name === "cpu") &&
    !outline?.nodes?.some(({ op }) => op === "EPContext") &&
    !options.pairs?.some(([key]) => /^(config\.ep\.(context|share)|optimized_model)/.test(key))
  );
}

/** `common` has the options that are not the providers'. */
export function planCache(
  settings: LoadSettings<CheckedOptions>,
  providers: readonly Ready[],
  common: Pairs,
): CacheUse | undefined {
  const optionsFor = (folder: string) =>
    common.concat(providers.flatMap(({ cache, pairs }) => pairs(typeof cache === "function" ? cache(folder) : {})));
  if (providers.some(({ cache }) => typeof cache === "function"))
    return {
      use: (folder) => ({ options: optionsFor(folder) }),
      dependsOn: providers.flatMap(({ environment = {} }) => Object.entries(environment).flat()),
    };
  if (providers[0].cache !== "context" || !canMakeContext(settings, providers)) return undefined;
  return {
    use(folder, files) {
      const options = optionsFor(folder);
      if (files.includes(CONTEXT_MODEL))
        return { options: options.filter(([key]) => key !== WEIGHTS_FOLDER), model: CONTEXT_MODEL };
      const saving = pairsOf({
        "config.ep.context_enable": true,
        "config.ep.context_file_path": path().join(folder, CONTEXT_MODEL),
        // An ONNX file holds at most 2 GiB, so the compiled parts and the CPU's weights go beside it.
        "config.ep.context_embed_mode": 0,
        "config.ep.context_model_external_initializers_file_name": "weights.bin",
      });
      return { options: [...saving, ...options] };
    },
    get dependsOn() {
      return librariesBeside(providers[0]);
    },
  };
}
