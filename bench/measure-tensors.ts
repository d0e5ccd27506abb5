// Runs on one host: times conversions of a million values against a plain copy of their larger side.
import type { Layout, Tensor as TensorType } from "../src/mod.ts";
import { type Samples, tenon, timeInTurns } from "./rounds.ts";

const { Tensor } = tenon;
const QUANTIZATION = { scale: 0.5, zeroPoint: 3 };
const LAYOUTS: readonly Layout[] = ["NCHW", "NHWC", "NC4HW4"];

function ones(shape: number[]): TensorType<"float32"> {
  const tensor = Tensor.alloc("float32", shape, { layout: "NCHW" });
  tensor.data.fill(1);
  return tensor;
}

const works: Record<string, readonly [source: TensorType, convert: (source: TensorType) => TensorType]> = {};
for (const shape of [
  [1, 3, 577, 578],
  [1, 64, 125, 125],
]) {
  for (const from of LAYOUTS) {
    for (const to of LAYOUTS.filter((layout) => layout !== from))
      works[`${from} to ${to}, ${shape[1]} channels`] = [ones(shape).toLayout(from), (source) => source.toLayout(to)];
  }
}
const real = ones([1, 3, 577, 578]);
works["uint8 NHWC to NCHW"] = [real.cast("uint8").toLayout("NHWC"), (source) => source.toLayout("NCHW")];
works["quantise to int8"] = [real, (source) => source.quantize("int8", QUANTIZATION)];
works["dequantise int8"] = [real.quantize("int8", QUANTIZATION), (source) => source.dequantize(QUANTIZATION)];
works["float32 to float16"] = [real, (source) => source.cast("float16")];

const results: Record<string, Samples> = {};
for (const [name, [source, convert]] of Object.entries(works)) {
  const size = Math.max(source.byteLength, convert(source).byteLength);
  const [from, to] = [0, 1].map(() => Tensor.alloc("uint8", [size]).data.fill(1));
  const contenders = {
    tenon(calls: number) {
      for (let call = 0; call < calls; call++) convert(source).close();
      return 1;
    },
    memcpy(calls: number) {
      for (let call = 0; call < calls; call++) to.set(from);
      return to[0];
    },
  };
  results[name] = await timeInTurns(contenders, { rounds: 40, calls: 10 });
}
console.log(JSON.stringify(results));
