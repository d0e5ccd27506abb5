// Reads the .pb files of ONNX's test data.
import { readFileSync } from "node:fs";
import protobuf from "protobufjs";
import { bytesOf } from "../../src/api/tensor/arrays.ts";
import { ELEMENT_TYPES } from "../../src/cli/samples/onnx-writer.ts";
import { Tensor } from "../../src/mod.ts";

const { root } = protobuf.parse(`
  syntax = "proto2";
  message Tensor { repeated int64 dims = 1; optional int32 type = 2; repeated bytes strings = 6; optional bytes raw = 9; }
  message Sequence { repeated Tensor tensors = 3; }
  message Optional { optional Tensor tensor = 3; optional Sequence sequence = 5; }
`);

function toTensor({ dims, type, strings, raw }) {
  const dtype = Object.keys(ELEMENT_TYPES).find((name) => ELEMENT_TYPES[name] === type);
  if (dtype === "string")
    return Tensor.from(
      strings.map((bytes) => new TextDecoder().decode(bytes)),
      dims.map(Number),
      { dtype },
    );
  const tensor = Tensor.alloc(dtype, dims.map(Number));
  if (raw.length !== tensor.byteLength) throw new Error("the tensor's data is not raw");
  bytesOf(tensor.data).set(raw);
  return tensor;
}

export function readValue(file, { kind, optional }) {
  const decode = (type) => root.lookupType(type).decode(readFileSync(file));
  const { tensor, sequence } = optional
    ? decode("Optional")
    : kind
      ? { sequence: decode("Sequence") }
      : { tensor: decode("Tensor") };
  return tensor ? toTensor(tensor) : (sequence?.tensors.map(toTensor) ?? null);
}
