// Compiles the shim and its modules from their sources, into the cache.
import { crypto, fs, path } from "../base/builtins.ts";
import { codeOf, messageOf, TenonError } from "../base/error.ts";
import { commandIn, execute } from "../base/execute.ts";
import { cacheFolder, packageFolder, platformName } from "../base/places.ts";
import { pause, runTaskSync, type Task } from "../base/task.ts";

export type Language = "C" | "C++";

/** For another platform than this, or other compilers than its own. */
export interface CrossTarget {
  readonly platform: string;
  readonly compilers: Readonly<Partial<Record<Language, readonly string[]>>>;
}

interface Build {
  readonly title: string;
  readonly language: Language;
  readonly sources: readonly string[];
}

interface Plan {
  readonly build: Build;
  readonly command: readonly string[];
  readonly output: string;
}

export const COMPILERS = {
  C: { variable: "CC", usual: "cc", standard: "-std=c11" },
  "C++": { variable: "CXX", usual: "g++", standard: "-std=c++17" },
} as const;

/** The one module that is not a backend, and is in C. */
export const NNRT_DELEGATE = "nnrt-delegate";

/** The program that a service runs as, which is built as a module is. */
export const LAUNCHER = "service";

function shimFolder(): string {
  return path().join(packageFolder(), "shim");
}

function sourcesIn(folder: string, pattern: RegExp): string[] {
  return fs()
    .readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      const file = path().join(folder, entry.name);
      return entry.isDirectory()
        ? sourcesIn(file, pattern)
        : !entry.name.startsWith(".") && pattern.test(entry.name)
          ? [file]
          : [];
    })
    .sort();
}

/** The shim's, or a module's. */
export function fileOf(module: string | undefined, platform: string): string {
  const name = module ? `tenon-${module}` : "tenon";
  return module === LAUNCHER ? name : `lib${name}.${platform.startsWith("darwin") ? "dylib" : "so"}`;
}

function cSourcesIn(...folders: string[]): string[] {
  return folders.flatMap((folder) => sourcesIn(path().join(shimFolder(), folder), /\.c$/));
}

function buildOf(module: string | undefined): Build {
  if (module === LAUNCHER) return { title: "Tenon's service", language: "C", sources: cSourcesIn("launcher") };
  if (module === NNRT_DELEGATE)
    return { title: "Tenon's NNRt delegate", language: "C", sources: cSourcesIn("delegate") };
  if (module) {
    const sources = [path().join(shimFolder(), "modules", `${module}.cc`)];
    return { title: `Tenon's module for ${module}`, language: "C++", sources };
  }
  const others = cSourcesIn("delegate", "launcher");
  return { title: "Tenon's shim", language: "C", sources: cSourcesIn("").filter((file) => !others.includes(file)) };
}

/** `output` appears whole or not at all. */
function* compile({ build: { language, sources }, command, output }: Plan): Task<void> {
  const file = path().basename(output);
  // The shim's threads and exit handlers outlive any host's handle to it.
  const linking = file.endsWith(".dylib") ? [] : [...(file.endsWith(".so") ? ["-Wl,-z,nodelete"] : []), "-ldl"];
  fs().mkdirSync(path().dirname(output), { recursive: true });
  const scratch = fs().mkdtempSync(`${output}.building-`);
  try {
    const built = path().join(scratch, file);
    yield* execute([...command, ...sources, "-o", built, ...linking]);
    fs().renameSync(built, output);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Error(
      `there is no ${language} compiler "${command[0]}". Install one, or name it in ${COMPILERS[language].variable}`,
    );
  } finally {
    fs().rmSync(scratch, { recursive: true, force: true });
  }
}

/** The output is under a hash of the sources. */
function* planOf(module?: string, target?: CrossTarget): Task<Plan> {
  const build = buildOf(module);
  const platform = target?.platform ?? platformName();
  const { variable, usual, standard } = COMPILERS[build.language];
  const compiler = target?.compilers[build.language] ?? commandIn(variable, usual);
  const kind = module === LAUNCHER ? [] : ["-fPIC", "-shared", "-fvisibility=hidden"];
  const command = [...compiler, standard, "-O2", ...kind, "-pthread"];
  yield* pause();
  // Any of this machine's own compilers will do, so that a cached copy needs none.
  const hash = crypto()
    .createHash("sha256")
    .update(command.slice(target ? 0 : 1).join(" "));
  yield* pause();
  const headers = module === LAUNCHER ? [] : sourcesIn(shimFolder(), /\.(h|def)$/);
  for (const file of [...build.sources, ...headers]) {
    yield* pause();
    hash.update(`\0${file.slice(shimFolder().length)}\0`).update(fs().readFileSync(file));
  }
  const output = path().join(
    cacheFolder(),
    "shim",
    `${platform}-${hash.digest("hex").slice(0, 16)}`,
    fileOf(module, platform),
  );
  return { build, command, output };
}

/** Processes that start together each compile a copy; the first rename wins and the rest replace it with the same. */
function* compileIfAbsent(plan: Plan): Task<string> {
  const { build, output } = plan;
  try {
    if (!fs().existsSync(output)) yield* compile(plan);
  } catch (cause) {
    throw new TenonError("SHIM_UNAVAILABLE", `Cannot build ${build.title} into ${output}: ${messageOf(cause)}`, {
      cause,
    });
  }
  return output;
}

/** The shim, or a module. */
export function* compileOnce(module?: string, target?: CrossTarget): Task<string> {
  return yield* compileIfAbsent(yield* planOf(module, target));
}

/** It blocks while the compiler runs, so that models that open together need only one. */
export function* compiledShim(): Task<string> {
  const output = runTaskSync(compileIfAbsent(yield* planOf()));
  yield* pause();
  return output;
}

const modules = new Map<string, string>();

export function* compiledModule(name: string): Task<string> {
  if (!modules.has(name)) modules.set(name, yield* compileOnce(name));
  return modules.get(name) as string;
}
