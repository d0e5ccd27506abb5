// This opens the shim on first use, through the adapter of whichever host this is.

import { messageOf, TenonError } from "../base/error.ts";
import { explainNoexec } from "../base/noexec.ts";
import { platformName } from "../base/places.ts";
import { isWindows } from "../base/system.ts";
import { pause, runTaskSync, type Task } from "../base/task.ts";
import { ABI, ERROR_CODES } from "./abi.ts";
import type { HostAdapter, HostName } from "./adapter.ts";
import { bunAdapter } from "./bun.ts";
import { compiledShim } from "./compile.ts";
import { denoAdapter } from "./deno.ts";
import { nodeAdapter } from "./node.ts";
import { checkHasServices } from "./platforms.ts";
import { findPrebuilt, serviceLauncher } from "./prebuilt.ts";
import { type Shim, SYMBOLS } from "./symbols.ts";

export const hostName: HostName = "Bun" in globalThis ? "bun" : "Deno" in globalThis ? "deno" : "node";

let adapter: HostAdapter | undefined;
let opened: Shim | undefined;
let isPrebuilt = false;

function unavailable(what: string, error: unknown): TenonError {
  if (error instanceof TenonError) return error;
  return new TenonError("SHIM_UNAVAILABLE", `${what}: ${explainNoexec(messageOf(error))}`, { cause: error });
}

export function host(): HostAdapter {
  if (adapter) return adapter;
  if (!/^(linux-|darwin-|win32-x64$)/.test(platformName())) {
    const emulation = isWindows ? `Windows on Arm can run ${hostName}'s build for x64. ` : "";
    const advice = `${emulation}"tenon/client" runs anywhere, with the model on a server`;
    const refusal = `Tenon runs on Linux, macOS and Windows for x64, not on ${platformName()}`;
    throw new TenonError("UNSUPPORTED", `${refusal}. ${advice}`);
  }
  try {
    adapter = hostName === "bun" ? bunAdapter() : hostName === "deno" ? denoAdapter() : nodeAdapter(shim);
  } catch (error) {
    throw unavailable(`Cannot call native code on ${hostName}`, error);
  }
  return adapter;
}

export function openShimAt(file: string): Shim {
  try {
    // This symbol is bound alone first, because a shim of another version may lack the other symbols.
    const abi = host().open(file, { tenon_abi: SYMBOLS.tenon_abi }).tenon_abi();
    if (abi !== ABI) throw new Error(`it is version ${abi} and this code needs version ${ABI}. Reinstall Tenon`);
    return host().open(file, SYMBOLS);
  } catch (error) {
    throw unavailable(`Cannot use Tenon's shim ${file}`, error);
  }
}

/** Another task may have opened the shim while this one paused. */
function adopt(file: string, isFilePrebuilt = false): Shim {
  if (!opened) [opened, isPrebuilt] = [openShimAt(file), isFilePrebuilt];
  return opened;
}

function* findAndOpen(): Task<Shim> {
  // What the host lacks is said first.
  host();
  yield* pause();
  const prebuilt = findPrebuilt();
  if (!prebuilt) return adopt(yield* compiledShim());
  try {
    return adopt(prebuilt, true);
  } catch (prebuiltError) {
    // It may be for another C library, or a newer one.
    try {
      return adopt(yield* compiledShim());
    } catch (error) {
      throw new TenonError("SHIM_UNAVAILABLE", `${messageOf(prebuiltError)}\n${messageOf(error)}`);
    }
  }
}

/** This works in steps, since the first time takes too long for one turn of the event loop. */
export function* openShim(): Task<Shim> {
  try {
    return opened ?? (yield* findAndOpen());
  } catch (error) {
    throw unavailable("Cannot find Tenon's shim", error);
  }
}

/** This is for what is not worth opening the shim for, which may mean compiling it. */
export const shimIfOpen = (): Shim | undefined => opened;

export function shim(): Shim {
  return opened ?? runTaskSync(openShim());
}

/** This finds the program that starts a service on this shim. */
export function* findLauncher(): Task<string> {
  checkHasServices();
  shim();
  try {
    return yield* serviceLauncher(isPrebuilt);
  } catch (error) {
    throw unavailable("Cannot find the program of Tenon's service", error);
  }
}

let scratch: Uint8Array | undefined;

/** This reads text through tenon_read_reply or tenon_read_logs. */
export function readText(read: (text: Uint8Array, capacity: number) => number): string {
  scratch ??= new Uint8Array(new ArrayBuffer(8192));
  for (let text = scratch; ; ) {
    const length = read(text, text.length);
    if (length <= text.length) return new TextDecoder().decode(text.subarray(0, length));
    text = new Uint8Array(length);
  }
}

export function parseLines<T>(text: string): T[] {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export function cString(text: string): Uint8Array {
  return new TextEncoder().encode(`${text}\0`);
}

/** This makes the error for a status that the shim has just returned. */
export function errorFor(status: number): TenonError {
  return new TenonError(
    ERROR_CODES[status - 1] ?? "BACKEND_FAILED",
    readText(shim().tenon_read_reply) || "Out of memory",
  );
}

export function checkStatus(status: number): void {
  if (status !== 0) throw errorFor(status);
}

export function checkHandle(handle: number): number {
  if (handle <= 0) throw errorFor(-handle);
  return handle;
}
