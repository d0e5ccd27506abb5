import { resolve } from "node:path";
import type { Backend } from "../api/backends/descriptor.ts";
import { allBackends, backendNamed, backendNames } from "../api/backends/registry.ts";
import { installer } from "../api/backends/runtime.ts";
import type { Recipe } from "../api/install/recipe.ts";
import { showAll, TenonError } from "../base/error.ts";
import { PLATFORMS, platformName } from "../base/places.ts";
import { writeToStderr } from "../base/stderr.ts";
import { runTask } from "../base/task.ts";
import { compiledModule, languageOf } from "../ffi/compile.ts";
import { findPrebuilt } from "../ffi/prebuilt.ts";
import { type Command, type FlagValues, UsageError } from "./command.ts";
import { interruptibly } from "./interrupt.ts";
import { FORCE_FLAG } from "./saving.ts";

export const PROGRESS = {
  showsProgress: true,
  announce: (message: string): void => writeToStderr(`${message}\n`),
} as const;

export function backendOperand(name: string): Backend {
  if (backendNames().includes(name)) return backendNamed(name);
  const installable = allBackends().flatMap((backend) => (backend.recipes ? backend.name : []));
  throw new UsageError(`"${name}" is not a backend; choose from ${installable.join(", ")}`);
}

export function platformFlag({ platform = platformName() }: FlagValues): string {
  if (/^[a-z\d]+(-[a-z\d]+)+$/.test(platform as string)) return platform as string;
  throw new UsageError(`--platform must be a name such as ${PLATFORMS.join(", ")}; got "${platform}"`);
}

function chooseRecipe(backend: Backend, version: string | undefined): Recipe {
  const { name, title } = backend;
  const recipes = backend.recipes?.();
  if (!recipes) {
    const advice = "Put a build of it where the system's loader looks, or give libraryPath";
    throw new TenonError("UNSUPPORTED", `The makers of ${title} publish no package. ${advice}`);
  }
  const recipe = version === undefined ? recipes[0] : recipes.find((known) => known.version === version);
  if (recipe) return recipe;
  throw new UsageError(
    `${name} has no pinned version "${version}"; choose from ${showAll(recipes.map((known) => known.version))}`,
  );
}

export const install: Command = {
  summary: "Fetch a backend's library from its makers' package",
  operands: ["BACKEND[@VERSION]"],
  flags: {
    platform: { value: "NAME", help: "for another machine, such as linux-arm64; needs --to" },
    to: { value: "DIR", help: "into a folder for TENON_BACKEND_LIBRARY_DIR, instead of the cache" },
    gpu: { help: "with GPU support, where the library is built here" },
    force: FORCE_FLAG,
  },
  async run([operand], flags) {
    const [name, version] = operand.split(/@(.*)/);
    const backend = backendOperand(name);
    const recipe = chooseRecipe(backend, version);
    const platform = platformFlag(flags);
    const { to, gpu } = flags as { to?: string; gpu?: boolean };
    if (to === "") throw new UsageError("--to needs a folder");
    if (platform !== platformName() && !to)
      throw new UsageError("--platform needs --to, a folder to take to that machine");
    if (gpu && !recipe.canBuildGpu) {
      const built = allBackends().flatMap((other) => (other.recipes?.()[0].canBuildGpu ? other.name : []));
      throw new UsageError(`--gpu is for ${built.join(" and ")}; ${backend.title}'s package is as its makers built it`);
    }

    // The module needs g++, so it comes before the download.
    if (!to && recipe.platforms.includes(platform) && !findPrebuilt(name) && languageOf(name) === "C++")
      await runTask(compiledModule(name));
    const options = { ...PROGRESS, platform, gpu, to: to && resolve(to), force: flags.force === true };
    const { library, fetched } = await interruptibly((signal) =>
      runTask(installer().install(backend, recipe, { ...options, signal })),
    );
    const use = to
      ? "\nOn that machine, set TENON_BACKEND_LIBRARY_DIR to the absolute path of this folder's copy."
      : "";
    return {
      text: `${backend.title} ${recipe.version} is ${fetched ? "now" : "already"} installed: ${library}${use}`,
      json: { backend: name, version: recipe.version, licence: recipe.licence, library, fetched },
    };
  },
};
