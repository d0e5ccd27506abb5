// A server's outputs as the caller asked for them. Where the answer and the metadata disagree, the answer counts.
import { invalid } from "../../base/error.ts";
import type { Wish } from "../interpreter/arguments.ts";
import { checkFits, deliver } from "../interpreter/result.ts";
import type { NamedTensor } from "../protocol/message.ts";
import { Contents } from "../tensor/contents.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import { contentsOf, type Tensor, tensorOf } from "../tensor/tensor.ts";
import { portFor } from "./feeds.ts";

/** The result shares no memory with the answer. */
export function deliverAnswer({ name, dtype, dims, data }: NamedTensor, asked: Wish | undefined): Tensor {
  if (asked?.into && asked.port.dtype !== dtype)
    throw invalid(`${asked.port.label} came as ${dtype}, but its tensor in into is ${contentsOf(asked.into)?.dtype}`);
  const wish =
    asked?.port.dtype === dtype ? asked : { port: portFor("Output", name, dtype), dequantizes: false, into: undefined };
  if (dtype !== "string") return deliver(wish, data as TypedArray, dims);
  const target = contentsOf(wish.into);
  if (!target) return tensorOf(new Contents(dtype, dims, undefined, data));
  const strings = checkFits(wish.port, target, dims).data(wish.port.label) as string[];
  for (let index = 0; index < strings.length; index++) strings[index] = data[index] as string;
  return wish.into as Tensor;
}
