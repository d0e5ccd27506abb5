// What a loaded model says about itself, assembled from the shim's records.
import { MAP, SEQUENCE } from "../../ffi/abi.ts";
import { DTYPES, type DType } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import type { Quantization } from "../tensor/quantize.ts";

/** An AIPP that was compiled into a model, and that the device performs. */
export type DeviceAipp =
  /** The input is the bytes of frames in this format, by Ascend's name, and its shape is theirs. */
  | { readonly mode: "static"; readonly format: string }
  /** The input takes frames of at most this many bytes each, with an Aipp. Its shape is what they must become. */
  | { readonly mode: "dynamic"; readonly largestFrame: number };

/** One input or output of a model. */
export interface TensorInfo {
  readonly index: number;
  readonly name: string;
  /** The stored type; for a sequence or a map, that of its innermost values. */
  readonly dtype: DType;
  /** -1 is dynamic. Undefined where the file stores no shape. */
  readonly shape?: readonly number[];
  /** Present if any dimension has a name; the others have "". */
  readonly dimNames?: readonly string[];
  readonly layout?: Layout;
  readonly quantization?: Quantization;
  /** Present if this is not a tensor. */
  readonly kind?: "sequence" | "map";
  /** Present if this is or holds maps. */
  readonly keyDtype?: DType;
  /** Present if an input may be left out, or an output may be null. */
  readonly optional?: true;
  /** The sizes that an input's first axis was compiled for, in rising order. */
  readonly batchSteps?: readonly number[];
  readonly aipp?: DeviceAipp;
}

/** One graph of a model file. */
export interface GraphInfo {
  readonly name: string;
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
}

/** What a file says about its origin. A field that it leaves empty is absent. */
export interface ModelMetadata {
  readonly producer?: string;
  readonly domain?: string;
  readonly description?: string;
  readonly version?: string;
  /** The author's own entries. */
  readonly custom: Readonly<Record<string, string>>;
}

/** What became of one TFLite delegate, as the model was loaded. */
export interface Delegation {
  /** Its provider's name, or its library. */
  readonly name: string;
  /** Why it was left out, if it was. */
  readonly unavailable?: string;
  /** These two are absent for a delegate that gives no report, as other vendors' do not. */
  readonly device?: string;
  /** Those that it was offered. Each has a partition, or else the reason that it stayed. */
  readonly nodes?: readonly {
    readonly subgraph: number;
    readonly index: number;
    readonly operator: string;
    readonly partition?: number;
    readonly reason?: string;
  }[];
}

/** What the backend can do with a port. */
export interface Abilities {
  readonly zeroCopy?: boolean;
  readonly resizable?: boolean;
}

interface PortRecord extends Abilities {
  record: "input" | "output";
  name: string;
  kind: number;
  dtype: number;
  keyDtype?: number;
  optional: boolean;
  layout: Layout | null;
  shape?: number[];
  dimNames?: (string | null)[];
  quantization?: Quantization;
}

export type LoadRecord =
  | PortRecord
  | ({ record: "more" } & Pick<TensorInfo, "batchSteps" | "aipp">)
  | { record: "graph"; name: string }
  | { record: "metadata" | "custom"; key: string; value: string };

function toTensorInfo(
  { name, kind, dtype, keyDtype, optional, layout, shape, dimNames, quantization }: PortRecord,
  index: number,
): TensorInfo {
  return {
    index,
    name,
    dtype: DTYPES[dtype],
    ...(shape && { shape }),
    ...(dimNames?.some(Boolean) && { dimNames: dimNames.map((dimName) => dimName ?? "") }),
    ...(layout && { layout }),
    ...(quantization && { quantization }),
    ...(kind === SEQUENCE && { kind: "sequence" }),
    ...(kind === MAP && { kind: "map" }),
    ...(keyDtype !== undefined && { keyDtype: DTYPES[keyDtype] }),
    ...(optional && { optional }),
  };
}

/** Some formats allow tensors with no name, or with another's. */
function distinctName({ name, record }: PortRecord, others: readonly TensorInfo[]): string {
  let distinct = name || `${record}_${others.length}`;
  while (others.some((other) => other.name === distinct)) distinct += `_${others.length}`;
  return distinct;
}

export interface Description {
  readonly graphs: readonly GraphInfo[];
  readonly abilities: ReadonlyMap<TensorInfo, Abilities>;
  readonly metadata: ModelMetadata;
}

export function readDescription(records: readonly LoadRecord[]): Description {
  const graphs: { name: string; inputs: TensorInfo[]; outputs: TensorInfo[] }[] = [];
  const abilities = new Map<TensorInfo, Abilities>();
  const entries = { metadata: [] as [string, string][], custom: [] as [string, string][] };
  for (const entry of records) {
    if (entry.record === "graph") graphs.push({ name: entry.name, inputs: [], outputs: [] });
    else if ("key" in entry) entries[entry.record].push([entry.key, entry.value]);
    else if (entry.record === "more") {
      const { record: _, ...more } = entry;
      Object.assign(graphs[graphs.length - 1].inputs.at(-1) as TensorInfo, more);
    } else {
      const list = graphs[graphs.length - 1][`${entry.record}s`];
      const info = toTensorInfo({ ...entry, name: distinctName(entry, list) }, list.length);
      list.push(info);
      abilities.set(info, entry);
    }
  }
  return {
    graphs,
    abilities,
    metadata: { ...Object.fromEntries(entries.metadata), custom: Object.fromEntries(entries.custom) },
  };
}
