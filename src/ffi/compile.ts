// Finds the shim and its modules: prebuilt in a package, or compiled from the sources into the cache.
import { crypto, fs, path } from "../base/builtins.ts";
import { codeOf, messageOf, TenonError } from "../base/error.ts";
import { commandIn, execute } from "../base/execute.ts";
import { cacheFolder, packageFolder, platformName } from "../base/places.ts";
import { runTaskSync, type Task } from "../base/task.ts";

interface Build {
  readonly title: string;
  readonly file: string;
  readonly language: "C" | "C++";
  readonly sources: readonly string[];
  /** Otherwise it is a library. */
  readonly isProgram?: boolean;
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
function fileOf(module?: string): string {
  const name = module ? `tenon-${module}` : "tenon";
  return module === LAUNCHER ? name : `lib${name}.${process.platform === "darwin" ? "dylib" : "so"}`;
}

function cSourcesIn(folder: string): string[] {
  return sourcesIn(path().join(shimFolder(), folder), /\.c$/);
}

function shimBuild(): Build {
  const others = ["delegate", "launcher"].flatMap(cSourcesIn);
  const sources = cSourcesIn("").filter((file) => !others.includes(file));
  return { title: "Tenon's shim", file: fileOf(), language: "C", sources };
}

function moduleBuild(name: string): Build {
  if (name === LAUNCHER)
    return {
      title: "Tenon's service",
      file: fileOf(name),
      language: "C",
      sources: cSourcesIn("launcher"),
      isProgram: true,
    };
  if (name === NNRT_DELEGATE)
    return {
      title: "Tenon's NNRt delegate",
      file: fileOf(name),
      language: "C",
      sources: ["delegate", "tflite-graph"].flatMap(cSourcesIn),
    };
  const sources = [path().join(shimFolder(), "modules", `${name}.cc`)];
  return { title: `Tenon's module for ${name}`, file: fileOf(name), language: "C++", sources };
}

/** The shim's, or a module's. */
export function prebuiltPath(module?: string): string {
  return path().join(packageFolder(), "prebuilt", platformName(), fileOf(module));
}

/** A checkout's sources may be newer than what was last packed from it. */
export function findPrebuilt(module?: string): string | undefined {
  const isCheckout = fs().existsSync(path().join(packageFolder(), "tsup.config.ts"));
  return !isCheckout && fs().existsSync(prebuiltPath(module)) ? prebuiltPath(module) : undefined;
}

function compilerCommand({ language, isProgram }: Build): string[] {
  const { variable, usual, standard } = COMPILERS[language];
  return [
    ...commandIn(variable, usual),
    standard,
    "-O2",
    ...(isProgram ? [] : ["-fPIC", "-shared", "-fvisibility=hidden"]),
    "-pthread",
  ];
}

/** `output` appears whole or not at all. */
function* compile(build: Build, output: string): Task<void> {
  const command = compilerCommand(build);
  // The shim's threads and exit handlers outlive any host's handle to it.
  const linking = process.platform === "darwin" ? [] : ["-Wl,-z,nodelete", "-ldl"];
  fs().mkdirSync(path().dirname(output), { recursive: true });
  const scratch = fs().mkdtempSync(`${output}.building-`);
  try {
    const built = path().join(scratch, build.file);
    yield* execute([...command, ...build.sources, "-o", built, ...linking]);
    fs().renameSync(built, output);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Error(
      `there is no ${build.language} compiler "${command[0]}". Install one, or name it in ${COMPILERS[build.language].variable}`,
    );
  } finally {
    fs().rmSync(scratch, { recursive: true, force: true });
  }
}

/** For a package: the shim, or a module. */
export function compilePrebuilt(module?: string): Task<void> {
  return compile(module ? moduleBuild(module) : shimBuild(), prebuiltPath(module));
}

/** Processes that start together each compile a copy; the first rename wins and the rest replace it with the same. */
function* compileOnce(build: Build): Task<string> {
  const hash = crypto().createHash("sha256").update(compilerCommand(build).slice(1).join(" "));
  for (const file of [...build.sources, ...sourcesIn(shimFolder(), /\.(h|def)$/)])
    hash.update(`\0${file.slice(shimFolder().length)}\0`).update(fs().readFileSync(file));
  const output = path().join(cacheFolder(), "shim", `${platformName()}-${hash.digest("hex").slice(0, 16)}`, build.file);
  try {
    if (!fs().existsSync(output)) yield* compile(build, output);
  } catch (cause) {
    throw new TenonError("SHIM_UNAVAILABLE", `Cannot build ${build.title} into ${output}: ${messageOf(cause)}`, {
      cause,
    });
  }
  return output;
}

export function compiledShim(): string {
  return runTaskSync(compileOnce(shimBuild()));
}

const modules = new Map<string, string>();

export function* compiledModule(name: string): Task<string> {
  if (!modules.has(name)) modules.set(name, yield* compileOnce(moduleBuild(name)));
  return modules.get(name) as string;
}

function canRun(file: string): boolean {
  try {
    fs().accessSync(file, fs().constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Not every way of installing a package keeps its files' modes. */
function runnableCopyOf(file: string): string {
  const bytes = fs().readFileSync(file);
  const hash = crypto().createHash("sha256").update(bytes).digest("hex").slice(0, 16);
  const copy = path().join(cacheFolder(), "shim", `${platformName()}-${hash}`, fileOf(LAUNCHER));
  if (canRun(copy)) return copy;
  const scratch = `${copy}.${crypto().randomUUID()}`;
  fs().mkdirSync(path().dirname(copy), { recursive: true });
  fs().writeFileSync(scratch, bytes, { mode: 0o755 });
  fs().renameSync(scratch, copy);
  return copy;
}

/** It goes with the shim that is in use: a prebuilt one may have been for another C library. */
export function* serviceLauncher(isShimPrebuilt: boolean): Task<string> {
  const prebuilt = isShimPrebuilt && findPrebuilt(LAUNCHER);
  if (!prebuilt) return yield* compiledModule(LAUNCHER);
  return canRun(prebuilt) ? prebuilt : runnableCopyOf(prebuilt);
}
