// What a loaded model says about itself, assembled from the shim's records.
import { MAP, SEQUENCE } from "../../ffi/abi.ts";
import { DTYPES, type DType } from "../tensor/dtype.ts";
import type { Layout } from "../tensor/layout.ts";
import { type ChannelQuantization, isQuantizable, type Quantization } from "../tensor/quantize.ts";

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
  /** Its other names, which every call takes too. */
  readonly aliases?: readonly string[];
  /** The stored type; for a sequence or a map, that of its innermost values. */
  readonly dtype: DType;
  /** -1 is dynamic. Undefined where the file stores no shape. */
  readonly shape?: readonly number[];
  /** Present if any dimension has a name; the others have "". */
  readonly dimNames?: readonly string[];
  readonly layout?: Layout;
  readonly quantization?: Quantization;
  /** Present, in place of `quantization`, if each channel has its own. */
  readonly channelQuantization?: ChannelQuantization;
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

/** Whether its stored integers stand for real values, which a run takes and gives as float32. */
export function isQuantized({ dtype, quantization, channelQuantization }: TensorInfo): boolean {
  return (quantization ?? channelQuantization) !== undefined && isQuantizable(dtype);
}

/** One graph of a model file. */
export interface GraphInfo {
  readonly name: string;
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Further inputs, which have values in the file. A run may feed them by name. */
  readonly defaultInputs?: readonly TensorInfo[];
  /** Present if the vendor keeps values from one run to the next. */
  readonly stateful?: true;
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
  /** Whether its first axis takes any size, or a scalar any shape, with no `resizeInput`. */
  readonly isLoose?: boolean;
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

/** It adds to the port before it. */
interface MoreRecord extends Pick<TensorInfo, "batchSteps" | "aipp" | "channelQuantization"> {
  record: "more";
  alias?: string;
  hasDefault?: boolean;
  isLoose?: boolean;
}

export type LoadRecord =
  | PortRecord
  | MoreRecord
  | { record: "stateful" | "fragile" }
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

type Draft<T> = { -readonly [Key in keyof T]: T[Key] extends readonly (infer Item)[] | undefined ? Item[] : T[Key] };

/** A graph's inputs or its outputs, as their records come. */
class Side {
  readonly infos: TensorInfo[] = [];
  readonly #names = new Set<string>();

  /** Some formats allow tensors with no name, or with another's. */
  add(entry: PortRecord): TensorInfo {
    const index = this.infos.length;
    let name = entry.name || `${entry.record}_${index}`;
    while (this.#names.has(name)) name += `_${index}`;
    this.#names.add(name);
    this.infos.push(toTensorInfo({ ...entry, name }, index));
    return this.infos[index];
  }

  /** Leaves out an alias that is a port's own name, or an earlier one's alias. */
  addAlias(info: Draft<TensorInfo>, alias: string): void {
    if (this.#names.has(alias)) return;
    this.#names.add(alias);
    (info.aliases ??= []).push(alias);
  }
}

function readGraph(name: string, records: readonly LoadRecord[], abilities: Map<TensorInfo, Abilities>): GraphInfo {
  const sides = { input: new Side(), output: new Side() };
  const aliases: [Side, TensorInfo, string][] = [];
  const defaults = new Set<TensorInfo>();
  let side = sides.input;
  for (const entry of records) {
    if (entry.record === "input" || entry.record === "output") {
      side = sides[entry.record];
      abilities.set(side.add(entry), entry);
    } else if (entry.record === "more") {
      const { record: _, alias, hasDefault, isLoose, ...more } = entry;
      const info = Object.assign(side.infos.at(-1) as TensorInfo, more);
      if (alias) aliases.push([side, info, alias]);
      if (hasDefault) defaults.add(info);
      if (isLoose) abilities.set(info, { ...abilities.get(info), isLoose });
    }
  }
  for (const [owner, info, alias] of aliases) owner.addAlias(info as Draft<TensorInfo>, alias);
  return {
    name,
    inputs: sides.input.infos.slice(0, sides.input.infos.length - defaults.size),
    outputs: sides.output.infos,
    ...(defaults.size > 0 && { defaultInputs: sides.input.infos.slice(-defaults.size) }),
    ...(records.some(({ record }) => record === "stateful") && { stateful: true }),
  };
}

export interface Description {
  readonly graphs: readonly GraphInfo[];
  readonly abilities: ReadonlyMap<TensorInfo, Abilities>;
  readonly metadata: ModelMetadata;
  /** Whether a run can crash the vendor. */
  readonly isFragile: boolean;
}

export function readDescription(records: readonly LoadRecord[]): Description {
  const byGraph: { name: string; records: LoadRecord[] }[] = [];
  const entries = { metadata: [] as [string, string][], custom: [] as [string, string][] };
  for (const entry of records) {
    if (entry.record === "graph") byGraph.push({ name: entry.name, records: [] });
    else if ("key" in entry) entries[entry.record].push([entry.key, entry.value]);
    else byGraph[byGraph.length - 1].records.push(entry);
  }
  const abilities = new Map<TensorInfo, Abilities>();
  return {
    graphs: byGraph.map(({ name, records }) => readGraph(name, records, abilities)),
    abilities,
    isFragile: records.some(({ record }) => record === "fragile"),
    metadata: { ...Object.fromEntries(entries.metadata), custom: Object.fromEntries(entries.custom) },
  };
}
