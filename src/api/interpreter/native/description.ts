// Assembles what a loaded model says about itself from the shim's records.

import { MAP, SEQUENCE } from "../../../ffi/abi.ts";
import type { Backend } from "../../backends/descriptor.ts";
import type { GraphInfo, ModelMetadata, TensorInfo } from "../../model/info.ts";
import { DTYPES } from "../../tensor/dtype.ts";
import type { Layout } from "../../tensor/layout.ts";
import type { Quantization } from "../../tensor/quantize.ts";
import type { Abilities } from "../ports.ts";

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

interface Property {
  key: string;
  value: string;
}

/** It adds to the port before it. */
interface MoreRecord extends Pick<TensorInfo, "batchSteps" | "channelQuantization"> {
  record: "more";
  alias?: string;
  property?: Property;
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

type DescribeProperty = Backend["describeProperty"];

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

function readGraph(
  name: string,
  records: readonly LoadRecord[],
  abilities: Map<TensorInfo, Abilities>,
  describe: DescribeProperty,
): GraphInfo {
  const sides = { input: new Side(), output: new Side() };
  const aliases: [Side, TensorInfo, string][] = [];
  const defaults = new Set<TensorInfo>();
  let side = sides.input;
  for (const entry of records) {
    if (entry.record === "input" || entry.record === "output") {
      side = sides[entry.record];
      abilities.set(side.add(entry), entry);
    } else if (entry.record === "more") {
      const { record: _, alias, hasDefault, isLoose, property, ...more } = entry;
      const info = Object.assign(
        side.infos.at(-1) as TensorInfo,
        more,
        property && describe?.(property.key, property.value),
      );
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

export function readDescription(records: readonly LoadRecord[], describe: DescribeProperty): Description {
  const byGraph: { name: string; records: LoadRecord[] }[] = [];
  const entries = { metadata: [] as [string, string][], custom: [] as [string, string][] };
  for (const entry of records) {
    if (entry.record === "graph") byGraph.push({ name: entry.name, records: [] });
    else if ("key" in entry) entries[entry.record].push([entry.key, entry.value]);
    else byGraph[byGraph.length - 1].records.push(entry);
  }
  const abilities = new Map<TensorInfo, Abilities>();
  return {
    graphs: byGraph.map(({ name, records }) => readGraph(name, records, abilities, describe)),
    abilities,
    isFragile: records.some(({ record }) => record === "fragile"),
    metadata: { ...Object.fromEntries(entries.metadata), custom: Object.fromEntries(entries.custom) },
  };
}
