// The arguments of a run that mean the same wherever the model is. Nothing here needs the shim.
import { checkRecord, isRecord, LONGEST_LIST, lengthOfList, mapList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { kindOf, lengthOf } from "../tensor/arrays.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { isMap } from "../tensor/packed.ts";
import { countElements, type Dims } from "../tensor/shape.ts";
import { contentsOf, type Tensor } from "../tensor/tensor.ts";
import type { Port, Ports } from "./ports.ts";

export const RUN_OPTIONS: readonly string[] = ["signal", "timeout", "outputs", "into", "native", "aipp"];

export interface Wish {
  readonly port: Port;
  readonly dequantizes: boolean;
  readonly into: Tensor | undefined;
  /** Asks for an array that is all of its buffer, and so neither aligned nor padded, where that saves a copy. */
  readonly isBare?: boolean;
}

export type Natives = boolean | ReadonlySet<Port>;

export function isNative(natives: Natives, port: Port): boolean {
  return typeof natives === "boolean" ? natives : natives.has(port);
}

export function missingInput(port: Port, inputs: Ports): TenonError {
  return invalid(`${port.label} is missing; a run needs all of ${inputs.showNames()}`);
}

/** Where only the first axis is open, a bare array's length decides it. */
export function dimsByLength(port: Port, value: unknown): Dims | undefined {
  const { fixedDims, pattern } = port;
  if (fixedDims || !pattern || pattern.lastIndexOf(-1) !== 0) return fixedDims;
  const length = kindOf(value)
    ? lengthOf(value as TypedArray)
    : Array.isArray(value)
      ? lengthOfList(value, port.label)
      : undefined;
  if (length === undefined) return undefined;
  const rows = length / -countElements(pattern);
  return pattern.with(0, Number.isInteger(rows) && rows > 0 ? rows : 1);
}

function setFeed(values: unknown[], { index, label }: Port, value: unknown): void {
  if (values[index] !== undefined) throw invalid(`${label} is given twice`);
  values[index] = value;
}

/** By input. */
export function arrangeFeeds(feeds: unknown, inputs: Ports): unknown[] {
  const values: unknown[] = new Array(inputs.list.length);
  if (Array.isArray(feeds)) {
    const count = inputs.main.length;
    const length = lengthOfList(feeds, "An array of feeds");
    if (length > count)
      throw invalid(`An array of feeds has one entry for each input (${inputs.showNames()}), but this has ${length}`);
    for (let index = 0; index < count; index++) values[index] = feeds[index];
  } else if (!isRecord(feeds) || contentsOf(feeds)) {
    throw invalid(
      `A run takes its inputs by name or in an array, got ${contentsOf(feeds) ? "one Tensor" : show(feeds)}. They are ${inputs.showNames()}`,
    );
  } else if (Symbol.iterator in feeds && isMap(feeds)) {
    for (const [key, value] of feeds) setFeed(values, inputs.get(key), value);
  } else {
    for (const name of Object.keys(feeds)) setFeed(values, inputs.get(name), feeds[name]);
  }
  return values;
}

export function readNatives(native: unknown, inputs: Ports, outputs: Ports): Natives {
  if (native === undefined || typeof native === "boolean") return native ?? false;
  if (!Array.isArray(native))
    throw invalid(`native must be true, false or an array of names and indices, got ${show(native)}`);
  const ports = new Set<Port>();
  for (let at = 0, length = lengthOfList(native, "native", LONGEST_LIST); at < length; at++) {
    const key = native[at];
    const named = [inputs.find(key), outputs.find(key)].filter((port) => port !== undefined);
    if (named.length === 0) throw invalid(`native lists ${show(key)}, which is neither an input nor an output`);
    for (const port of named) ports.add(port);
  }
  return ports;
}

export function readWishes(all: Ports, outputs: unknown, into: unknown, natives: Natives): Wish[] {
  if (outputs !== undefined && !Array.isArray(outputs))
    throw invalid(`outputs must be an array of names and indices, got ${show(outputs)}`);
  const ports = outputs ? mapList(outputs, "outputs", (key) => all.get(key)) : all.list;
  const repeated = outputs && ports.find((port, index) => ports.indexOf(port) !== index);
  if (repeated) throw invalid(`${repeated.label} is listed twice in outputs`);

  const targets: unknown[] = [];
  for (const [name, target] of into === undefined ? [] : Object.entries(checkRecord(into, "into"))) {
    const port = all.get(name);
    if (!ports.includes(port)) throw invalid(`${port.label} is in into, but not in outputs`);
    if (target !== undefined && targets.includes(target))
      throw invalid(`${port.label} shares its tensor in into with another output`);
    targets[port.index] = target;
  }
  return ports.map((port) => {
    const dequantizes = port.isQuantized && !isNative(natives, port);
    const target = targets[port.index];
    if (target !== undefined) checkTarget(port, target, dequantizes);
    return { port, dequantizes, into: target as Tensor | undefined };
  });
}

function checkTarget(port: Port, target: unknown, dequantizes: boolean): void {
  const contents = contentsOf(target);
  if (!contents)
    throw invalid(`${port.label} needs a Tensor in into, got ${show(target)}; Tensor.wrap makes one of an array`);
  if (port.info.kind || port.info.optional)
    throw invalid(`${port.label} is not a plain tensor, so it cannot be written into one`);
  if (contents.closed) throw new TenonError("CLOSED", `${port.label} has a tensor in into that is closed`);
  const dtype = dequantizes ? "float32" : port.dtype;
  if (contents.dtype !== dtype) throw invalid(`${port.label} is ${dtype}, but its tensor in into is ${contents.dtype}`);
}
