// What the descriptors share as they turn a config into options for their C halves.

import { checkRecord, checkText } from "../../base/check.ts";
import { show, showAll, TenonError } from "../../base/error.ts";
import { readText, shim } from "../../ffi/shim.ts";
import type { DeviceInfo, LoadAttempt, LoadSettings, Pairs, Precision } from "./descriptor.ts";

/** Options that Tenon passes to a vendor as text, without reading them. */
export type Settings = Readonly<Record<string, string | number>>;

type AnySettings = LoadSettings<unknown>;

export function checkSettings(value: unknown, prefix: string, what: string): Pairs {
  return Object.entries(checkRecord(value ?? {}, what)).map(([key, setting]) => [
    prefix + checkText(key, `A key of ${what}`),
    checkText(Number.isFinite(setting) ? String(setting) : setting, `${what}[${show(key)}]`),
  ]);
}

/** Leaves out what is undefined or false. */
export function pairsOf(options: Readonly<Record<string, string | number | boolean | undefined>>): Pairs {
  return Object.entries(options).flatMap(
    ([key, value]): Pairs =>
      value === undefined || value === false ? [] : [[key, value === true ? "1" : String(value)]],
  );
}

/**
 * This is for a vendor that counts the machine's cores itself, and knows which share a core or are slow ones. It gives
 * undefined to leave that choice alone, unless the model may use only some of the processors.
 */
export function threadsOrLimit({ threads, processors }: AnySettings): number | undefined {
  return threads ?? (processors < shim().tenon_online_cpus() ? processors : undefined);
}

/** This is for a vendor that starts no more threads than the machine has processors. */
export const withinMachine = (threads: number): number => Math.min(threads, shim().tenon_online_cpus());

/** A smaller model's operators are usually so short that sharing one out costs more than it saves. */
const SMALLEST_THREADED_BYTES = 128 * 1024;
/** Each further thread gains less, and on a large machine a program has many models. */
const USUAL_THREADS = 4;

export const isTiny = ({ modelBytes }: AnySettings): boolean => modelBytes < SMALLEST_THREADED_BYTES;

/** This is for a vendor whose own default takes no account of the machine or the model. */
export function threadsBySize(settings: AnySettings): number {
  return settings.threads ?? (isTiny(settings) ? 1 : Math.min(settings.processors, USUAL_THREADS));
}

/** Intel's OpenMP would otherwise keep its threads spinning for 200 ms after each run. */
export function briefSpinEnvironment(): Record<string, string> {
  return { KMP_BLOCKTIME: process.env.KMP_BLOCKTIME ?? "1" };
}

/** These are for a backend that calls the core's `join_shared`. A GPU's driver may not take runs from several threads. */
export function sharingPairs({ shareKey }: AnySettings, { accelerator }: DeviceInfo): Pairs {
  return pairsOf({ share: accelerator === "cpu" && shareKey });
}

/** `what` follows "cannot". */
export function unsupported({ title }: AnySettings, what: string): TenonError {
  return new TenonError("UNSUPPORTED", `${title} cannot ${what}`);
}

/** Refuses any precision but float32 and those in `lower`. */
export function checkPrecision(settings: AnySettings, lower: readonly Precision[], where = ""): void {
  const { precision = "float32" } = settings;
  if (precision !== "float32" && !lower.includes(precision))
    throw unsupported(settings, `compute a float32 model in ${precision}${where}; leave precision out`);
}

/** The devices of the accelerator that was asked for, or else the CPU's. */
export function devicesFor({ title, devices, accelerator = "cpu" }: AnySettings): DeviceInfo[] {
  const found = devices.filter((device) => device.accelerator === accelerator);
  if (found.length > 0) return found;
  const names = showAll(devices.map(({ name }) => name));
  throw new TenonError("UNSUPPORTED", `This build of ${title} has no ${accelerator} here; it has ${names}`);
}

export function deviceNamed(settings: AnySettings, name: string): DeviceInfo {
  const found = settings.devices.find((device) => device.name === name);
  if (found) return found;
  const names = showAll(settings.devices.map((device) => device.name));
  throw unsupported(settings, `find the device ${show(name)}; it has ${names}`);
}

export function attemptsOn(settings: AnySettings, optionsFor: (device: DeviceInfo) => Pairs): LoadAttempt[] {
  return devicesFor(settings).map((device) => ({ device, options: optionsFor(device) }));
}

let cpuFlags: ReadonlySet<string> | undefined;

/** By Linux's names. Elsewhere it has none. */
export function cpuHas(...flags: string[]): boolean {
  // None may only mean that the file could not be opened just then.
  if (!cpuFlags?.size)
    cpuFlags = new Set(/^(?:flags|Features)\s*:(.*)/m.exec(readText(shim().tenon_read_cpu_info))?.[1].split(" "));
  return flags.every((flag) => cpuFlags?.has(flag));
}

/** Every one of Apple's own processors does. */
function cpuComputesFloat16(): boolean {
  return (process.platform === "darwin" && process.arch === "arm64") || cpuHas("asimdhp");
}

/** For vendors that lower precision on a GPU, or on an Arm CPU that can, and elsewhere ignore the request. */
export function checkFloat16(settings: AnySettings): void {
  const isOnCpu = (settings.accelerator ?? "cpu") === "cpu";
  checkPrecision(settings, !isOnCpu || cpuComputesFloat16() ? ["float16"] : [], isOnCpu ? " on this CPU" : "");
}

/** The same option once for each value. */
export function repeated(key: string, values: readonly string[]): Pairs {
  return values.map((value) => [key, value]);
}
