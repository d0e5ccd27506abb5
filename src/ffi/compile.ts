// This compiles the shim and its modules from their sources, into the cache.

import { crypto, fs, path } from "../base/builtins.ts";
import { codeOf, messageOf, TenonError } from "../base/error.ts";
import { commandIn, execute } from "../base/execute.ts";
import { cacheFolder, packageFolder, platformName } from "../base/places.ts";
import { makeScratch, moveIntoPlace, removeScratch } from "../base/scratch.ts";
import { isWindows } from "../base/system.ts";
import { pause, runTask, runTaskSync, step, type Task } from "../base/task.ts";
import { hasModule, isForWindows, lackOfModule } from "./platforms.ts";

export type Language = "C" | "C++";

/** A target names another platform than this, or other compilers than its own. */
export interface CrossTarget {
  readonly platform: string;
  readonly compilers: Readonly<Partial<Record<Language, readonly string[]>>>;
}

interface Unit {
  readonly title: string;
  readonly language: Language;
  readonly sources: readonly string[];
}

interface Build extends Unit {
  readonly command: readonly string[];
  readonly output: string;
}

export const COMPILERS = {
  C: { variable: "CC", usual: "cc", standard: "-std=c11" },
  "C++": { variable: "CXX", usual: "g++", standard: "-std=c++17" },
} as const;

/** Windows has no compiler of its own. Without a target, zig would build for this very processor. */
const WINDOWS_COMPILER = "zig cc -target x86_64-windows-gnu";

/** This gives the command that CC or CXX names, or else the usual one. */
export function ownCompiler(language: Language): string[] {
  const { variable, usual } = COMPILERS[language];
  return commandIn(variable, isWindows && language === "C" ? WINDOWS_COMPILER : usual);
}

/** The delegate is built as a module is, though it is no backend. */
export const NNRT_DELEGATE = "nnrt-delegate";

/** The program that a service runs as is also built as a module is. */
export const LAUNCHER = "service";

const inShim = (...parts: string[]): string => path().join(packageFolder(), "shim", ...parts);

/** Each folder of shim/backends is the module of the backend of that name. */
export function backendModules(): string[] {
  return fs()
    .readdirSync(inShim("backends"), { withFileTypes: true })
    .flatMap((entry) => (entry.isDirectory() && !entry.name.startsWith(".") ? [entry.name] : []))
    .sort();
}

/** With no module, it names the shim's file. */
export function fileOf(module: string | undefined, platform: string): string {
  const name = module ? `tenon-${module}` : "tenon";
  if (isForWindows(platform)) return `${name}.dll`;
  return module === LAUNCHER ? name : `lib${name}.${platform.startsWith("darwin") ? "dylib" : "so"}`;
}

/** Folders within these are left out, so that a backend can keep a bridge in one. */
function unitIn(title: string, ...folders: string[]): Unit {
  const sources = folders.flatMap((folder) =>
    fs()
      .readdirSync(inShim(folder))
      .filter((name) => /^[^.].*\.cc?$/.test(name))
      .sort()
      .map((name) => inShim(folder, name)),
  );
  return { title, language: sources.some((file) => file.endsWith(".cc")) ? "C++" : "C", sources };
}

function unitOf(module: string | undefined, platform: string): Unit {
  if (module === LAUNCHER) return unitIn("Tenon's service", "remote/launcher");
  if (module === NNRT_DELEGATE) return unitIn("Tenon's NNRt delegate", "delegate", "delegate/graph");
  if (module) return unitIn(`Tenon's module for ${module}`, `backends/${module}`);
  const ofSystem = isForWindows(platform) ? ["core/windows"] : ["core/posix", "remote"];
  return unitIn("Tenon's shim", "core", "kernels", "kernels/image", "kernels/tensor", ...ofSystem);
}

export function languageOf(module: string): Language {
  return unitOf(module, platformName()).language;
}

/** The hash covers the sources and whatever they include in quotes, and no other file. */
function* hashOf(command: readonly string[], sources: readonly string[]): Task<string> {
  const { dirname, join } = path();
  const hash = crypto().createHash("sha256").update(command.join(" "));
  const files = new Set(sources);
  for (const file of files) {
    yield* pause();
    const text = fs().readFileSync(file, "utf8");
    hash.update(`\0${file.slice(inShim().length)}\0${text}`);
    for (const [, name] of text.matchAll(/^#include "(.+?)"/gm)) files.add(join(dirname(file), name));
  }
  return hash.digest("hex").slice(0, 16);
}

function flagsOf(module: string | undefined, platform: string): string[] {
  if (isForWindows(platform)) return ["-shared"];
  return [...(module === LAUNCHER ? [] : ["-fPIC", "-shared", "-fvisibility=hidden"]), "-pthread"];
}

function linkingOf(file: string): string[] {
  if (file.endsWith(".dylib") || file.endsWith(".dll")) return [];
  // The shim's threads and exit handlers outlive any host's handle to it.
  return [...(file.endsWith(".so") ? ["-Wl,-z,nodelete"] : []), "-ldl"];
}

function* buildOf(module?: string, target?: CrossTarget): Task<Build> {
  const platform = target?.platform ?? platformName();
  if (!hasModule(module, platform)) throw new TenonError("UNSUPPORTED", lackOfModule(`module "${module}"`));
  const unit = unitOf(module, platform);
  const compiler = target?.compilers[unit.language] ?? ownCompiler(unit.language);
  const command = [...compiler, COMPILERS[unit.language].standard, "-O2", ...flagsOf(module, platform)];
  yield* pause();
  // Any of this machine's own compilers will do, so that a cached copy needs none.
  const hash = yield* hashOf(command.slice(target ? 0 : 1), unit.sources);
  const output = path().join(cacheFolder(), "shim", `${platform}-${hash}`, fileOf(module, platform));
  return { ...unit, command, output };
}

/** `output` appears whole or not at all. */
function* compile({ language, sources, command, output }: Build): Task<void> {
  const file = path().basename(output);
  const scratch = makeScratch(path().dirname(output));
  try {
    const built = path().join(scratch, file);
    yield* execute([...command, ...sources, "-o", built, ...linkingOf(file)]);
    moveIntoPlace(built, output);
  } catch (error) {
    // Windows cannot replace a copy that another process has made and opened meanwhile.
    if (fs().existsSync(output)) return;
    if (codeOf(error) !== "ENOENT") throw error;
    const { variable } = COMPILERS[language];
    const advice = isWindows
      ? `Install Zig (\`winget install zig.zig\`), or name LLVM-MinGW's clang in ${variable}`
      : `Install one, or name it in ${variable}`;
    throw new Error(`there is no ${language} compiler "${command[0]}". ${advice}`);
  } finally {
    removeScratch(scratch);
  }
}

/** Processes that start together each compile a copy; the first rename wins and the rest replace it with the same. */
function* compileIfAbsent(build: Build): Task<string> {
  const { title, output } = build;
  try {
    if (!fs().existsSync(output)) yield* compile(build);
  } catch (cause) {
    throw new TenonError("SHIM_UNAVAILABLE", `Cannot build ${title} into ${output}: ${messageOf(cause)}`, { cause });
  }
  return output;
}

/** With no module, it compiles the shim. */
export function* compileOnce(module?: string, target?: CrossTarget): Task<string> {
  return yield* compileIfAbsent(yield* buildOf(module, target));
}

/** It blocks while the compiler runs, so that models that open together need only one. */
export function* compiledShim(): Task<string> {
  const output = runTaskSync(compileIfAbsent(yield* buildOf()));
  yield* pause();
  return output;
}

const compiled = new Map<string, string>();
const compiling = new Map<string, Promise<string>>();

/** Models that open together wait for one compiler. */
function compileTogether(name: string): Promise<string> {
  const result = compiling.get(name) ?? runTask(compileOnce(name)).finally(() => compiling.delete(name));
  compiling.set(name, result);
  return result;
}

export function* compiledModule(name: string): Task<string> {
  const file =
    compiled.get(name) ??
    (yield* step(
      () => runTaskSync(compileOnce(name)),
      () => compileTogether(name),
    ));
  compiled.set(name, file);
  return file;
}
