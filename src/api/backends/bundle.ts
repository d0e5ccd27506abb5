// Gathers the native files that a bundled or compiled program needs into one folder.

import { fs, path } from "../../base/builtins.ts";
import { messageOf, showAll, TenonError } from "../../base/error.ts";
import { BUNDLE_FOLDER, MANIFEST, type Manifest } from "../../base/native-folder.ts";
import { packageFolder, platformName } from "../../base/places.ts";
import { makeScratch, moveIntoPlace, removeScratch } from "../../base/scratch.ts";
import type { Task } from "../../base/task.ts";
import { decodeText } from "../../base/text.ts";
import { version } from "../../base/version.ts";
import { compileOnce, LAUNCHER, NNRT_DELEGATE } from "../../ffi/compile.ts";
import { ADDON_FILE, findAddon } from "../../ffi/ffi-rs.ts";
import { hasModule } from "../../ffi/platforms.ts";
import { findPrebuilt } from "../../ffi/prebuilt.ts";
import { checkReplaceable, filesIn, type Listing, sha256Of } from "../install/checksums.ts";
import type { InstallOptions } from "../install/install.ts";
import { describeNeeds } from "../install/system-needs.ts";
import type { Backend } from "./descriptor.ts";
import { installer, platformProblem } from "./runtime.ts";

export interface BundleOptions extends Omit<InstallOptions, "to" | "gpu"> {
  readonly platform: string;
  /** Where the folder goes. */
  readonly parent: string;
}

/** The shim, or one of its modules. */
export function* ownFile(module: string | undefined, platform: string): Task<string> {
  const prebuilt = findPrebuilt(module, platform);
  if (prebuilt) return prebuilt;
  if (platform === platformName()) return yield* compileOnce(module);
  const folder = path().join(packageFolder(), "prebuilt");
  const present = fs().existsSync(folder) ? fs().readdirSync(folder) : [];
  throw new TenonError(
    "UNSUPPORTED",
    `This copy of Tenon has no ${module ?? "shim"} for ${platform}; it was built for ${showAll(present)}. A release has every platform`,
  );
}

function* addOwnFiles(made: string, backends: readonly Backend[], { platform, announce }: BundleOptions): Task<void> {
  const { basename, join } = path();
  const folder = join(made, "prebuilt", platform);
  // The delegate finds NNRt's devices through that backend.
  const modules = new Set(
    backends.flatMap(({ name, takesDelegates }) => (takesDelegates ? [name, NNRT_DELEGATE, "nnrt"] : [name])),
  );
  fs().mkdirSync(folder, { recursive: true });
  for (const module of [undefined, LAUNCHER, ...modules].filter((each) => hasModule(each, platform))) {
    const file = yield* ownFile(module, platform);
    fs().copyFileSync(file, join(folder, basename(file)));
  }
  for (const notice of ["LICENSE", "NOTICE"]) fs().copyFileSync(join(packageFolder(), notice), join(made, notice));
  const addon = findAddon(platform);
  if (addon) fs().copyFileSync(addon, join(folder, ADDON_FILE));
  else announce(`ffi-rs's addon for ${platform} is not installed, so the folder will not serve a Node before 26.15`);
}

function* addLibrary(made: string, backend: Backend, options: BundleOptions): Task<void> {
  const { basename, dirname, join } = path();
  const recipe = backend.recipes && installer().defaultRecipe(backend.recipes(), options.platform);
  const to = join(made, "backends", options.platform);
  if (!recipe) return options.announce(`${backend.title} has no package, so the machine that runs this must have it`);
  // The cache's copy will do, unless that is built for this very processor.
  const usesCache = options.platform === platformName() && !recipe.variant;
  const { library, needs } = yield* installer().install(backend, recipe, {
    ...options,
    to: usesCache ? undefined : to,
  });
  const folder = dirname(library);
  if (needs) options.announce(`${backend.title} needs ${describeNeeds(needs)}`);
  if (usesCache) fs().cpSync(folder, join(to, basename(folder)), { recursive: true });
}

function* writeManifest(made: string, platform: string): Task<void> {
  const files: Record<string, string> = {};
  for (const name of filesIn(made)) files[name] = yield* sha256Of(path().join(made, name));
  const manifest: Manifest = { version, platform, files };
  fs().writeFileSync(path().join(made, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
}

function readListing(folder: string): Listing {
  const { files }: Manifest = JSON.parse(decodeText(fs().readFileSync(path().join(folder, MANIFEST))));
  if (!files) throw new Error("it is another program's manifest");
  return { name: MANIFEST, files };
}

/** Returns the folder, which takes the place of one that was made before. */
export function* makeBundle(backends: readonly Backend[], options: BundleOptions): Task<string> {
  const { join } = path();
  const folder = join(options.parent, BUNDLE_FOLDER);
  const problem = backends.map((backend) => platformProblem(backend, options.platform)).find(Boolean);
  if (problem) throw new TenonError("UNSUPPORTED", problem);
  let scratch: string | undefined;
  try {
    if (!options.force) yield* checkReplaceable(folder, readListing);
    scratch = makeScratch(options.parent);
    const made = join(scratch, "made");
    yield* addOwnFiles(made, backends, options);
    for (const backend of backends) yield* addLibrary(made, backend, options);
    yield* writeManifest(made, options.platform);
    options.signal?.throwIfAborted();
    if (fs().existsSync(folder)) moveIntoPlace(folder, join(scratch, "old"));
    moveIntoPlace(made, folder);
    return folder;
  } catch (cause) {
    if (cause instanceof TenonError) throw cause;
    throw new TenonError("INSTALL_FAILED", `Cannot make ${folder}: ${messageOf(cause)}`, { cause });
  } finally {
    if (scratch) removeScratch(scratch);
  }
}
