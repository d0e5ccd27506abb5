// A model's metadata. What the protocol has no field for travels in "parameters", which other clients pass over.
import { isRecord } from "../../base/check.ts";
import { MAX_RANK } from "../../ffi/abi.ts";
import { isQuantized, type ModelMetadata, type TensorInfo } from "../model/info.ts";
import { LAYOUTS } from "../tensor/layout.ts";
import { isQuantizable } from "../tensor/quantize.ts";
import { readDetails, writeDetails } from "./details.ts";
import { parseJson } from "./json.ts";
import type { Fields } from "./message.ts";
import { DATATYPES, dtypeOf } from "./values.ts";

const ORIGIN_KEYS = ["name", "author", "license", "producer", "domain", "description", "version", "task"] as const;
const [ORIGIN, CUSTOM, ALIAS] = ["model_", "custom_", "alias_"];

/** A quantised tensor is FP32 to the world, as it is to a caller of `run`. */
function writeTensor(info: TensorInfo, isBatched: boolean): Fields {
  const { name, aliases, dtype, shape, layout, quantization, optional } = info;
  const scaled = isQuantized(info) ? quantization : undefined;
  const parameters = {
    ...(!shape && { unknown_rank: true }),
    ...(layout && { layout }),
    ...(optional && { optional }),
    ...Object.fromEntries(aliases?.map((alias, at) => [ALIAS + at, alias]) ?? []),
    ...(scaled && { native_datatype: DATATYPES[dtype], scale: scaled.scale, zero_point: scaled.zeroPoint }),
  };
  return {
    name,
    datatype: DATATYPES[isQuantized(info) ? "float32" : dtype],
    shape: shape?.map((dim, axis) => (isBatched && axis === 0 ? -1 : dim)) ?? [-1],
    ...(Object.keys(parameters).length > 0 && { parameters }),
  };
}

/** What a server tells of a model. */
interface Served extends Omit<Described, "placement"> {
  readonly version: string | undefined;
  readonly maxBatch: number;
  readonly placement: Omit<Described["placement"], "url">;
}

/** Sequences and maps are left out, since the protocol has only tensors. */
export function writeMetadata(model: Served): Fields {
  const { name, version, inputs, outputs, defaultInputs, placement, metadata, maxBatch } = model;
  const { backend, accelerator } = placement;
  const write = (infos: readonly TensorInfo[]) =>
    infos.filter(({ kind }) => !kind).map((info) => writeTensor(info, maxBatch > 1));
  return {
    name,
    versions: version ? [version] : [],
    platform: backend === "onnx" ? "onnx_onnxv1" : `tenon_${backend}`,
    inputs: write(inputs),
    outputs: write(outputs),
    parameters: {
      backend,
      backend_version: placement.version,
      accelerator,
      ...(defaultInputs.length > 0 && {
        default_inputs: JSON.stringify(defaultInputs.map((info) => writeTensor(info, false))),
      }),
      ...Object.fromEntries(ORIGIN_KEYS.map((key) => [ORIGIN + key, metadata[key]])),
      ...writeDetails(metadata),
      ...Object.fromEntries(Object.entries(metadata.custom).map(([key, value]) => [CUSTOM + key, value])),
    },
  };
}

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

function textsUnder(prefix: string, parameters: Fields): [key: string, text: string][] {
  return Object.entries(parameters).flatMap(([key, value]) =>
    key.startsWith(prefix) && typeof value === "string" ? [[key.slice(prefix.length), value]] : [],
  );
}

function readShape(shape: unknown): number[] | undefined {
  if (!Array.isArray(shape) || shape.length > MAX_RANK) return undefined;
  return shape.map((dim) => (/^\d{1,15}$/.test(typeof dim === "number" ? `${dim}` : textOf(dim)) ? Number(dim) : -1));
}

function readTensor({ name, datatype, shape, parameters }: Fields, index: number): TensorInfo | undefined {
  const { unknown_rank, layout: order, optional, native_datatype, scale, zero_point } = fieldsOf(parameters);
  const stored = dtypeOf(native_datatype);
  const hasScale = typeof scale === "number" && Number.isFinite(scale) && scale !== 0;
  const isScaled = stored && isQuantizable(stored) && hasScale && Number.isInteger(zero_point);
  const dtype = isScaled ? stored : dtypeOf(datatype);
  if (typeof name !== "string" || !dtype) return undefined;
  const dims = unknown_rank ? undefined : readShape(shape);
  const layout = LAYOUTS.find((known) => known === order);
  const aliases = textsUnder(ALIAS, fieldsOf(parameters)).map(([, alias]) => alias);
  return {
    index,
    name,
    ...(aliases.length > 0 && { aliases }),
    dtype,
    ...(dims && { shape: dims }),
    ...(layout && { layout }),
    ...(isScaled && { quantization: { scale, zeroPoint: zero_point as number } }),
    ...(optional === true && { optional }),
  };
}

/** A list that cannot all be understood is as good as none: the server then judges each request. */
function readTensors(list: unknown): TensorInfo[] {
  const infos = Array.isArray(list) ? list.map((entry, index) => readTensor(fieldsOf(entry), index)) : [];
  const isSound = !infos.includes(undefined) && new Set(infos.map((info) => info?.name)).size === infos.length;
  return isSound ? (infos as TensorInfo[]) : [];
}

/** A parameter cannot be a list, so this one is JSON in a string. */
function readDefaultInputs(text: unknown, first: number): TensorInfo[] {
  try {
    return readTensors(parseJson(new TextEncoder().encode(textOf(text)))).map((info) => ({
      ...info,
      index: first + info.index,
    }));
  } catch {
    return [];
  }
}

export interface Described {
  readonly name: string;
  readonly inputs: readonly TensorInfo[];
  readonly defaultInputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  readonly metadata: ModelMetadata;
  readonly placement: {
    readonly backend: string;
    readonly version: string;
    readonly library: string;
    readonly accelerator: "cpu" | "gpu" | "dsp" | "npu" | "unknown";
    readonly pid: number;
    readonly url: string;
  };
}

export function readMetadata(model: Fields, server: Fields, url: string): Described {
  const parameters = fieldsOf(model.parameters);
  const inputs = readTensors(model.inputs);
  return {
    name: textOf(model.name),
    inputs,
    defaultInputs: readDefaultInputs(parameters.default_inputs, inputs.length),
    outputs: readTensors(model.outputs),
    metadata: {
      ...Object.fromEntries(textsUnder(ORIGIN, parameters).filter(([key]) => ORIGIN_KEYS.includes(key as never))),
      ...readDetails(parameters),
      custom: Object.fromEntries(textsUnder(CUSTOM, parameters)),
    },
    placement: {
      backend: textOf(parameters.backend) || textOf(model.platform) || textOf(server.name) || "unknown",
      version: textOf(parameters.backend_version) || textOf(server.version),
      library: "",
      accelerator: (["cpu", "gpu", "dsp", "npu"] as const).find((kind) => kind === parameters.accelerator) ?? "unknown",
      pid: 0,
      url,
    },
  };
}
