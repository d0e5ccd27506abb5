// What can be read of a model that cannot be compiled here, such as one for an Edge TPU.

import { type Config, checkConfig } from "../api/interpreter/config.ts";
import { openFirst } from "../api/interpreter/native/loader.ts";
import { NativeRunner } from "../api/interpreter/native/runner.ts";
import { detectFormat } from "../api/model/format.ts";
import type { GraphInfo, TensorInfo } from "../api/model/info.ts";
import { type ModelSource, partsOf, toModel } from "../api/model/model.ts";
import type { OnnxPort } from "../api/model/onnx-file.ts";
import { outlineOf } from "../api/model/weights.ts";
import type { DType } from "../api/tensor/dtype.ts";
import { TenonError } from "../base/error.ts";
import { runTask } from "../base/task.ts";

/** The keys are ONNX's numbers for its types. */
const DTYPES: Readonly<Record<number, DType>> = {
  1: "float32",
  2: "uint8",
  3: "int8",
  4: "uint16",
  5: "int16",
  6: "int32",
  7: "int64",
  8: "string",
  9: "bool",
  10: "float16",
  11: "float64",
  12: "uint32",
  13: "uint64",
  16: "bfloat16",
};

function infoOf({ name, elementType, shape }: OnnxPort, index: number): TensorInfo {
  const dtype = DTYPES[elementType];
  if (!dtype) throw new TenonError("UNSUPPORTED", `${name} is not a tensor of a type that Tenon has`);
  const dimNames = shape?.map((dim) => (typeof dim === "string" ? dim : ""));
  return {
    index,
    name,
    dtype,
    ...(shape && { shape: shape.map((dim) => (typeof dim === "string" ? -1 : dim)) }),
    ...(dimNames?.some(Boolean) && { dimNames }),
  };
}

/** It throws if the backend cannot read the graphs without compiling them. */
export async function describeUncompiled(source: ModelSource, config: Config): Promise<readonly GraphInfo[]> {
  const [parts, checked] = [partsOf(toModel(source)), checkConfig(config)];
  const { source: first } = await runTask(openFirst(parts, checked, new AbortController().signal));
  const outline = await runTask(outlineOf(first, detectFormat(first.head, first.label, config.backend)));
  if (outline)
    return [{ name: outline.graphName, inputs: outline.inputs.map(infoOf), outputs: outline.outputs.map(infoOf) }];
  const runner = await runTask(new NativeRunner(parts, { ...checked, isOnlyDescribed: true }).open());
  await runner.close();
  return runner.facts.graphs;
}
