// The programs that recipes run, and finding out beforehand which are missing.
import { path } from "../../base/builtins.ts";
import { commandIn, execute } from "../../base/execute.ts";
import { cacheAtHome, platformName } from "../../base/places.ts";
import { isWindows } from "../../base/system.ts";
import type { Task } from "../../base/task.ts";
import { COMPILERS } from "../../ffi/compile.ts";
import type { Target } from "./recipe.ts";

export interface Tool {
  /** Follows "it needs". */
  readonly wanted: string;
  /** Any one of these will do; the first that works is used. */
  readonly commands: readonly (readonly string[])[];
  readonly versionFlag?: string;
  /** What its answer to that must match. */
  readonly answer?: RegExp;
}

/** On Windows, `python3` is usually only an advertisement for the Store, and `py` is all that is on the PATH. */
const PYTHONS = isWindows ? ["py", "python"] : ["python3"];
const PIPS = [...PYTHONS.map((python) => [python, "-m", "pip"]), ["pip3"], ["pip"]];
export const PIP: Tool = { wanted: "pip", commands: PIPS };
export const PIP_OR_UV: Tool = { wanted: "pip or uv", commands: [...PIPS, ["uv"]] };
export const CMAKE: Tool = { wanted: "cmake", commands: [["cmake"]] };
export const MAKE: Tool = { wanted: "ninja or make", commands: [["ninja"], ["make"]] };
export const READELF: Tool = { wanted: "readelf (binutils)", commands: [["readelf"]] };

export function processorOf(platform: string): string {
  return platform.endsWith("arm64") ? "aarch64" : "x86_64";
}

export function compilerFor(language: keyof typeof COMPILERS, { platform }: Target): Tool {
  const { variable, usual } = COMPILERS[language];
  if (platform === platformName()) {
    const command = commandIn(variable, usual);
    return { wanted: `a ${language} compiler (${command[0]}, or the one that ${variable} names)`, commands: [command] };
  }
  const cross = `${processorOf(platform)}-linux-gnu-${language === "C" ? "gcc" : "g++"}`;
  return {
    wanted: `a ${language} compiler for ${platform} (${cross}, or the one that ${variable} names)`,
    commands: [commandIn(variable, cross), [cross]],
    versionFlag: "-dumpmachine",
    answer: new RegExp(`^${processorOf(platform)}.*linux`),
  };
}

const found = new Map<string, readonly string[]>();

function* find({
  wanted,
  commands,
  versionFlag = "--version",
  answer = /./,
}: Tool): Task<readonly string[] | undefined> {
  for (const command of found.has(wanted) ? [] : commands) {
    try {
      if (!answer.test(yield* execute([...command, versionFlag]))) continue;
      found.set(wanted, command);
      break;
    } catch {
      // It is absent or broken, and the next may not be.
    }
  }
  return found.get(wanted);
}

export function* requireTools(...tools: Tool[]): Task<void> {
  const missing: string[] = [];
  for (const tool of tools) if (!(yield* find(tool))) missing.push(tool.wanted);
  if (missing.length > 0) throw new Error(`it needs what is not on the PATH: ${missing.join("; ")}`);
}

export function* commandFor(tool: Tool): Task<readonly string[]> {
  yield* requireTools(tool);
  return found.get(tool.wanted) as readonly string[];
}

/** With these, a package client that is killed leaves only `scratch`, and one works for a user who has no home. */
export function clientEnvironment(scratch: string): Record<string, string> {
  const temporary = { TMPDIR: scratch, TEMP: scratch, TMP: scratch };
  if (cacheAtHome()) return temporary;
  const cache = path().join(scratch, "client-cache");
  const caches = { XDG_CACHE_HOME: cache, npm_config_cache: cache, BUN_INSTALL_CACHE_DIR: cache, DENO_DIR: cache };
  return { ...caches, ...temporary, HOME: process.env.HOME || scratch };
}
