import { resolve } from "node:path";
import type { Backend } from "../api/backends/descriptor.ts";
import { allBackends, backendNamed, backendNames } from "../api/backends/registry.ts";
import { installer, platformProblem } from "../api/backends/runtime.ts";
import { checkLoads } from "../api/backends/survey.ts";
import type { Recipe } from "../api/install/recipe.ts";
import { describeNeeds } from "../api/install/system-needs.ts";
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

const offersGpu = (recipe: Recipe) => recipe.canBuildGpu || recipe.isForGpu;

function chooseRecipe(backend: Backend, version: string | undefined, platform: string, gpu: boolean): Recipe {
  const { name, title } = backend;
  const problem = platformProblem(backend, platform);
  if (problem) throw new TenonError("UNSUPPORTED", problem);
  const recipes = backend.recipes?.();
  if (!recipes) {
    const advice = "Put a build of it where the system's loader looks, or give libraryPath";
    throw new TenonError("UNSUPPORTED", `The makers of ${title} publish no package. ${advice}`);
  }
  if (gpu && !recipes.some(offersGpu)) {
    const others = allBackends().flatMap((other) => (other.recipes?.().some(offersGpu) ? other.name : []));
    throw new UsageError(`--gpu is for ${others.join(" and ")}; ${title}'s package is as its makers built it`);
  }
  const wanted = recipes.filter((known) => version === undefined || known.version === version);
  if (wanted.length === 0) {
    const versions = new Set(recipes.map((known) => known.version));
    throw new UsageError(`${name} has no pinned version "${version}"; choose from ${showAll([...versions])}`);
  }
  const recipe = installer().defaultRecipe(wanted, platform, gpu);
  if (recipe) return recipe;
  throw new UsageError(`${name}@${version} is pinned only ${gpu ? "without" : "with"} --gpu`);
}

export const install: Command = {
  summary: "Fetch a backend's library from its makers' package",
  operands: ["BACKEND[@VERSION]"],
  flags: {
    platform: { value: "NAME", help: "for another machine, such as linux-arm64; needs --to" },
    to: { value: "DIR", help: "into a folder for TENON_BACKEND_LIBRARY_DIR, instead of the cache" },
    glibc: { value: "VERSION", help: "refuse what would not load with that machine's glibc, such as 2.31" },
    gpu: { help: "with GPU support, where that is another build of the library" },
    force: FORCE_FLAG,
  },
  async run([operand], flags) {
    const [name, version] = operand.split(/@(.*)/);
    const backend = backendOperand(name);
    const platform = platformFlag(flags);
    const { to, glibc, gpu = false } = flags as { to?: string; glibc?: string; gpu?: boolean };
    const recipe = chooseRecipe(backend, version, platform, gpu);
    if (to === "") throw new UsageError("--to needs a folder");
    if (platform !== platformName() && !to)
      throw new UsageError("--platform needs --to, a folder to take to that machine");
    if (glibc !== undefined && !(to && platform.startsWith("linux")))
      throw new UsageError("--glibc is for an install with --to, for Linux");
    if (glibc !== undefined && !/^2\.\d+$/.test(glibc))
      throw new UsageError(`--glibc must be a version such as 2.31, which \`ldd --version\` gives; got "${glibc}"`);

    // The module needs g++, so it comes before the download.
    if (!to && recipe.platforms.includes(platform) && !findPrebuilt(name) && languageOf(name) === "C++")
      await runTask(compiledModule(name));
    const options = { ...PROGRESS, platform, gpu, glibc, to: to && resolve(to), force: flags.force === true };
    const { library, fetched, needs } = await interruptibly((signal) =>
      runTask(installer().install(backend, recipe, { ...options, signal })),
    );
    if (!to) await runTask(checkLoads(backend, library));
    const lines = [
      `${backend.title} ${recipe.version} is ${fetched ? "now" : "already"} installed: ${library}`,
      needs && `It needs ${describeNeeds(needs)}.`,
      to && "On that machine, set TENON_BACKEND_LIBRARY_DIR to the absolute path of this folder's copy.",
    ];
    return {
      text: lines.filter(Boolean).join("\n"),
      json: { backend: name, version: recipe.version, licence: recipe.licence, library, fetched, needs },
    };
  },
};
