// Puts a vendor's pinned library in a folder of its own, which appears whole and verified, or not at all.

import { fs, path } from "../../base/builtins.ts";
import { messageOf, showAll, TenonError } from "../../base/error.ts";
import { backendsCache, platformName } from "../../base/places.ts";
import { makeScratch, moveIntoPlace, removeAbandonedScratch, removeScratch } from "../../base/scratch.ts";
import { runTask, runTaskSync, step, type Task } from "../../base/task.ts";
import { checkReplaceable, isIntact, readChecksums, writeChecksums } from "./checksums.ts";
import type { Job, Recipe, Target } from "./recipe.ts";
import { checkGlibc, type SystemNeeds, systemNeedsOf } from "./system-needs.ts";

export interface InstallOptions extends Partial<Pick<Job, "platform" | "gpu" | "showsProgress" | "signal">> {
  readonly announce: Job["announce"];
  /** The folder to put it in, instead of the cache. */
  readonly to?: string;
  /** Replaces a folder there even if it has files that Tenon did not write. */
  readonly force?: boolean;
  /** The version of glibc on the other machine. What needs a newer one is refused. */
  readonly glibc?: string;
}

export interface Installation {
  readonly library: string;
  /** False if it was already there. */
  readonly fetched: boolean;
  /** Only an install for another Linux machine has these. */
  readonly needs?: SystemNeeds;
}

/** What an install needs to know of a backend. */
interface Installable {
  readonly name: string;
  readonly title: string;
  readonly libraryPattern: RegExp;
}

/** What `tenon install` calls a backend's folder, in the cache or anywhere else. */
export function installName(backend: string, version: string, platform: string): string {
  return `${backend}-${version}-${platform}`;
}

/** Gives the first recipe that has what is wanted, or else one whose install says which platforms it has. */
export function defaultRecipe(recipes: readonly Recipe[], platform: string = platformName(), gpu = false): Recipe {
  const suitable = recipes.filter((recipe) => (gpu ? recipe.isForGpu || recipe.canBuildGpu : !recipe.isForGpu));
  return suitable.find((recipe) => recipe.platforms.includes(platform)) ?? suitable[0];
}

function isOffline(): boolean {
  return !["", "0", "false"].includes(process.env.TENON_OFFLINE ?? "");
}

/** What Windows will not yet let go is left to `removeScratch`, which tries again later. */
function remove(folder: string): Task<void> {
  return step(
    () => removeScratch(folder),
    () =>
      fs()
        .promises.rm(folder, { recursive: true, force: true, maxRetries: 5 })
        .catch(() => removeScratch(folder)),
  );
}

function libraryIn(folder: string, backend: Installable): string {
  const name = fs()
    .readdirSync(folder)
    .find((file) => backend.libraryPattern.test(file));
  if (!name) throw new Error(`the package has no ${backend.title} library`);
  return path().join(folder, name);
}

/** Another process may have finished the same install meanwhile, and may be using it. */
function* publish(made: string, folder: string, scratch: string): Task<void> {
  if (yield* isIntact(folder)) return;
  try {
    if (fs().existsSync(folder)) moveIntoPlace(folder, path().join(scratch, "damaged"));
    moveIntoPlace(made, folder);
  } catch (error) {
    if (!(yield* isIntact(folder))) throw error;
  }
}

function* make(
  backend: Installable,
  recipe: Recipe,
  target: Target,
  folder: string,
  { announce, showsProgress = false, signal, glibc }: InstallOptions,
): Task<void> {
  const work = makeScratch(path().dirname(folder));
  try {
    const [made, scratch] = ["made", "scratch"].map((name) => path().join(work, name));
    for (const empty of [made, scratch]) fs().mkdirSync(empty);
    yield* recipe.make({ ...target, folder: made, scratch, announce, showsProgress, signal });
    // Once it is published it counts as intact, and is never fetched again.
    libraryIn(made, backend);
    if (glibc) checkGlibc(systemNeedsOf(made), glibc);
    yield* writeChecksums(made);
    signal?.throwIfAborted();
    yield* publish(made, folder, work);
  } finally {
    yield* remove(work);
  }
}

function* installOnce(backend: Installable, recipe: Recipe, options: InstallOptions): Task<Installation> {
  const { platform = platformName(), gpu = false, to } = options;
  const source = `${recipe.name}@${recipe.version}`;
  if (!recipe.platforms.includes(platform)) {
    const advice = `It has one for ${showAll(recipe.platforms)}. Give libraryPath a build of your own`;
    throw new TenonError(
      "UNSUPPORTED",
      `${backend.title} has no package for ${platform} that Tenon can use. ${advice}`,
    );
  }
  const target = { platform, gpu, isForHere: to === undefined && platform === platformName() };
  const version = recipe.version + (recipe.variant?.(target) ?? "");
  const folder = path().join(to ?? backendsCache(), installName(backend.name, version, platform));
  try {
    removeAbandonedScratch(path().dirname(folder));
    const fetched = !(yield* isIntact(folder));
    if (fetched) {
      // The cache is Tenon's own, and any other folder is the user's.
      if (to !== undefined && !options.force) yield* checkReplaceable(folder, readChecksums);
      if (isOffline()) throw new Error("TENON_OFFLINE is set");
      if (recipe.checkTools) yield* recipe.checkTools(target);
      const packages = [recipe, ...(recipe.companionsFor?.(target) ?? [])].map(
        ({ name, version, licence }) => `${name}@${version} (${licence} licence)`,
      );
      const from = `the package${packages.length > 1 ? "s" : ""} ${packages.join(", ")}`;
      options.announce(`Fetching ${backend.title} from ${from} into ${folder}`);
      yield* make(backend, recipe, target, folder, options);
    }
    const needs = target.isForHere ? undefined : systemNeedsOf(folder);
    if (options.glibc) checkGlibc(needs, options.glibc);
    return { library: libraryIn(folder, backend), fetched, needs };
  } catch (cause) {
    throw new TenonError("INSTALL_FAILED", `Cannot install ${source}: ${messageOf(cause)}`, { cause });
  }
}

const underWay = new Map<Recipe, Promise<Installation>>();

/** Non-blocking calls for one recipe that overlap share one download, with the first one's options. */
export function install(backend: Installable, recipe: Recipe, options: InstallOptions): Task<Installation> {
  return step(
    () => runTaskSync(installOnce(backend, recipe, options)),
    () => {
      const shared =
        underWay.get(recipe) ?? runTask(installOnce(backend, recipe, options)).finally(() => underWay.delete(recipe));
      underWay.set(recipe, shared);
      return shared;
    },
  );
}
