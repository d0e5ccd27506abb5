// Feeds for a model on a server. Where the server describes no tensors, the caller's own stand in for the description.
import { isRecord } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { readTensorFeed } from "../interpreter/feed.ts";
import type { TensorInfo } from "../interpreter/info.ts";
import { type Port, Ports } from "../interpreter/ports.ts";
import type { NamedTensor } from "../protocol/message.ts";
import type { Contents } from "../tensor/contents.ts";
import type { DType } from "../tensor/dtype.ts";
import { isMap } from "../tensor/packed.ts";
import type { Dims } from "../tensor/shape.ts";
import { contentsOf } from "../tensor/tensor.ts";

type Role = "Input" | "Output";

/** Converts frames before they are sent. That takes the shim, so only the main entry point has it. */
export interface FrameSupport {
  /** By input. */
  assign(aipp: unknown, inputs: Ports): readonly unknown[];
  convert(port: Port, frames: unknown, aipp: unknown, dims: Dims | undefined, native: boolean): Contents;
}

function refuseFrames(): never {
  throw new TenonError("UNSUPPORTED", 'An Aipp needs native code; connect with the Interpreter of "tenon"');
}

export const NO_FRAMES: FrameSupport = { assign: refuseFrames, convert: refuseFrames };

export function portsOf(role: Role, infos: readonly Omit<TensorInfo, "index">[]): Ports {
  const numbered = infos.map((info, index) => ({ ...info, index }));
  return new Ports(role, numbered, new Map());
}

/** One that takes any shape. */
export function portFor(role: Role, name: string, dtype: DType): Port {
  return portsOf(role, [{ name, dtype }]).list[0];
}

export function guessInput(name: unknown, value: unknown): { name: string; dtype: DType } {
  const dtype = contentsOf(value)?.dtype;
  if (typeof name === "string" && dtype) return { name, dtype };
  throw invalid(
    `The server does not describe the model's inputs, so each needs a name and a Tensor, got ${show(name)} and ${show(value)}`,
  );
}

export function guessInputs(feeds: unknown): Ports {
  const entries = isMap(feeds) ? [...feeds] : Array.isArray(feeds) ? [...feeds.entries()] : Object.entries(feeds ?? {});
  const infos = entries.map(([name, value]) => guessInput(name, value));
  return portsOf("Input", infos);
}

/** Those that a run's options name. The answer says what their types really are. */
export function guessOutputs(outputs: unknown, into: unknown): Ports {
  const targets = new Map(isRecord(into) ? Object.entries(into) : []);
  const infos = [...new Set([...(Array.isArray(outputs) ? outputs : []), ...targets.keys()])].map((name) => {
    if (typeof name === "string") return { name, dtype: contentsOf(targets.get(name))?.dtype ?? "float32" };
    throw invalid(`The server does not describe the model's outputs, so they go by name, got ${show(name)}`);
  });
  return portsOf("Output", infos);
}

export function readInput(port: Port, value: unknown, dims: Dims | undefined, native: boolean): Contents {
  // Some servers write [] or [-1] for a shape that they do not know, so there a Tensor's own is left to them.
  const isVague = contentsOf(value) && port.pattern && port.pattern.length <= 1 && (port.pattern[0] ?? -1) === -1;
  const { shape: _, ...shapeless } = port.info;
  return readTensorFeed(isVague ? portsOf("Input", [shapeless]).list[0] : port, value, dims, native);
}

export function named({ name, label }: Port, contents: Contents): NamedTensor {
  return { name, dtype: contents.dtype, dims: contents.dims, data: contents.data(label) };
}
