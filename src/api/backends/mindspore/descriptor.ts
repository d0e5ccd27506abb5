// The descriptor of MindSpore Lite. shim/backends/mindspore/ reads the options that it sends.

import { fs, path } from "../../../base/builtins.ts";
import { checkFields, oneOf } from "../../../base/check.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDescriptor, CacheUse, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { attemptsOn, checkFloat16, pairsOf, threadsBySize, withinMachine } from "../planning.ts";
import { foldersIn } from "../search.ts";

const AFFINITIES = { none: 0, big: 1, little: 2 };
const BY_FREQUENCY = { low: "little", medium: "none", high: "big" } as const;

/**
 * The options of MindSpore Lite. They go under `mindspore` in a config.
 *
 * - If the device that you ask for takes no part of a model, the load or the first run is `UNSUPPORTED`.
 * - MindSpore would keep old sizes, so Tenon builds a model again after a failed run, and usually when a shape changes.
 *   That reads a MindIR model with a `_variables` folder from its path again.
 * - A model whose shapes depend on its data, as with `NonZero`, is isolated by default.
 * - MindSpore cannot load a model that lists an output twice, or that takes the `Shape` of fixed-size booleans.
 * - In version 2.0.0, a wrong shape is `BACKEND_FAILED`.
 */
export interface MindSporeOptions {
  /** The cores to bind threads to. On Arm the default follows a manager's `frequency`. Otherwise it is "none". */
  affinity?: keyof typeof AFFINITIES;
}

/** A large MindIR model keeps its weights in a folder, which MindSpore Lite finds only from the model's path. */
function mayHaveWeightsBeside(file: string | undefined): boolean {
  return file !== undefined && foldersIn(path().dirname(file), /_variables$/, "").length > 0;
}

/** The weights of NAME_graph.mindir are in NAME_variables. */
export function looseWeightsBeside(file: string): string[] {
  return foldersIn(path().dirname(file), /_variables$/, "")
    .filter((folder) => file.startsWith(folder.replace(/_variables$/, "")))
    .flatMap((folder) =>
      fs()
        .readdirSync(folder)
        .map((name) => path().join(folder, name)),
    );
}

export function nameLooseWeights(file: string): string[] {
  const [, name] = /^(.*)_graph\.mindir$/.exec(path().basename(file)) ?? [];
  return name === undefined ? [] : [`${name}_variables/`];
}

const cacheOfNnrt = (options: Pairs): CacheUse => ({
  use: (cache, files) => ({ options: [...options, ...pairsOf({ cache, "is-cached": files.length > 0 })] }),
});

function plan(settings: LoadSettings<MindSporeOptions>): LoadPlan {
  const { affinity = process.arch === "arm64" ? BY_FREQUENCY[settings.frequency ?? "medium"] : "none" } =
    settings.options;
  checkFloat16(settings);
  const common = {
    threads: threadsBySize(settings),
    affinity: AFFINITIES[affinity],
    float16: settings.precision === "float16",
  };
  return {
    attempts: attemptsOn(settings, ({ type, id }) => pairsOf({ ...common, device: type, index: id })).map(
      (attempt) => ({
        ...attempt,
        cache: attempt.device.name === "nnrt" ? cacheOfNnrt(attempt.options) : undefined,
      }),
    ),
    threads: { count: withinMachine(threadsBySize(settings)) + 1 },
    // The shim reads a .ms file too, and builds a model again from its bytes.
    inMemory: [settings.format === "ms" || !mayHaveWeightsBeside(settings.paths[0])],
  };
}

export const descriptor: BackendDescriptor<MindSporeOptions> = {
  title: "MindSpore Lite",
  libraryPattern: /^libmindspore(-lite|_lite_ndk(\.z)?)\.so(\.\d+)*$/,
  libraries: ["libmindspore-lite.so", "libmindspore_lite_ndk.so"],
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  takesAnyMemory: true,
  checkOptions: (value) => checkFields<MindSporeOptions>(value, "mindspore", { affinity: oneOf(AFFINITIES) }),
  plan,
};
