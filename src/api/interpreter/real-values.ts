// Converts between a quantised port's stored integers and the real values that they stand for.
import { invalid } from "../../base/error.ts";
import type { TypedArray } from "../tensor/dtype.ts";
import {
  type ChannelQuantization,
  dequantize,
  dequantizeChannels,
  quantize,
  quantizeChannels,
} from "../tensor/quantize.ts";
import { type Dims, showShape } from "../tensor/shape.ts";
import type { Port } from "./ports.ts";

function channelsOf({ info, label }: Port, dims: Dims): ChannelQuantization {
  const quantization = info.channelQuantization as ChannelQuantization;
  const { axis, channels } = quantization;
  if (dims[axis] === channels.length) return quantization;
  throw invalid(
    `${label} has scales for ${channels.length} channels on axis ${axis}, but the shape ${showShape(dims)}`,
  );
}

export function quantizeFor(port: Port, dims: Dims, real: Float32Array, stored: TypedArray): void {
  const { dtype, info } = port;
  if (info.quantization) quantize(real, stored, dtype, info.quantization);
  else quantizeChannels(real, stored, dtype, channelsOf(port, dims), dims);
}

export function dequantizeFor(port: Port, dims: Dims, stored: TypedArray, real: Float32Array): void {
  const { dtype, info } = port;
  if (info.quantization) dequantize(stored, real, dtype, info.quantization);
  else dequantizeChannels(stored, real, channelsOf(port, dims), dims);
}
