// The folder that has prebuilt/ and backends/: the package's, or one that `tenon bundle` made to go with a program.

import { crypto, fs, path } from "./builtins.ts";
import { messageOf, TenonError } from "./error.ts";
import { ancestorsOf, cacheFolder, codeFile, isEmbedded, packageFolder, platformName } from "./places.ts";
import { writeExecutable } from "./scratch.ts";
import { version } from "./version.ts";

export const BUNDLE_FOLDER = "tenon-native";
export const MANIFEST = "manifest.json";

export interface Manifest {
  readonly version: string;
  readonly platform: string;
  /** Each file's path in the folder maps to its SHA-256. */
  readonly files: Readonly<Record<string, string>>;
}

/** On disk it must be beside the code, so that nobody else's is taken for it. */
function findBundle(): string | undefined {
  const { dirname, join } = path();
  const starts = [codeFile(), process.argv[1] ?? ""].map((file) => dirname(file));
  const places = isEmbedded(codeFile()) ? starts.flatMap(ancestorsOf).filter(isEmbedded) : starts.slice(0, 1);
  return places.map((place) => join(place, BUNDLE_FOLDER)).find((folder) => fs().existsSync(join(folder, MANIFEST)));
}

/** The system's loader cannot read an executable's own files. Each copy appears whole, or not at all. */
function copyOut(bundle: string, text: string, { files }: Manifest): string {
  const { join } = path();
  const folder = join(cacheFolder(), "bundles", crypto().createHash("sha256").update(text).digest("hex").slice(0, 16));
  const missing = Object.keys(files).filter((name) => !fs().existsSync(join(folder, name)));
  for (const name of missing) {
    try {
      writeExecutable(join(folder, name), fs().readFileSync(join(bundle, name)));
    } catch (error) {
      throw new Error(`${messageOf(error)}. TENON_CACHE_DIR can name another place for its copy`);
    }
  }
  return folder;
}

function openBundle(bundle: string): string {
  try {
    const text = fs().readFileSync(path().join(bundle, MANIFEST), "utf8");
    const manifest: Manifest = JSON.parse(text.replace(/^\uFEFF/, ""));
    if (manifest.version !== version || manifest.platform !== platformName())
      throw new Error(
        `it is for Tenon ${manifest.version} on ${manifest.platform}, and this is ${version} on ${platformName()}. Run \`tenon bundle\` again`,
      );
    return isEmbedded(bundle) ? copyOut(bundle, text, manifest) : bundle;
  } catch (cause) {
    throw new TenonError("SHIM_UNAVAILABLE", `Cannot use ${bundle}: ${messageOf(cause)}`, { cause });
  }
}

let found: string | undefined;

export function nativeFolder(): string {
  if (found) return found;
  const bundle = findBundle();
  return (found = bundle ? openBundle(bundle) : packageFolder());
}
