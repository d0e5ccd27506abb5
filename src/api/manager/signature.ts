// What a model takes and gives. It is plain data, so requests are read and checked even while the model is released.
import { TenonError } from "../../base/error.ts";
import type { Batching } from "../descriptions/model.ts";
import type { Aipp } from "../image/aipp.ts";
import type { NativeFacts, NativeRunner } from "../interpreter/native/runner.ts";
import { type Port, Ports } from "../interpreter/ports.ts";
import { RequestReader } from "../interpreter/reader.ts";
import { ARRAY_TYPES, type NumericDType } from "../tensor/dtype.ts";
import { countElements, type Dims } from "../tensor/shape.ts";
import { Batcher } from "./batcher.ts";
import type { ModelSettings } from "./settings.ts";

function withOpenBatch(role: "Input" | "Output", { main, list }: Ports): Ports {
  const infos = main.map(({ info }) => (info.shape?.length ? { ...info, shape: info.shape.with(0, -1) } : info));
  const defaults = list.slice(main.length).map(({ info }) => info);
  return new Ports(role, infos, { defaults });
}

/** Exporters often leave an output's first axis at 1 although it grows, so that proves nothing. */
function isByRow({ info: { shape, dimNames } }: Port, first: Port, fixedSize: number | undefined): boolean {
  const [rows = -1, name] = [shape?.[0], first.info.dimNames?.[0]];
  return (rows <= 1 || rows === fixedSize) && !(name && dimNames?.includes(name, 1));
}

const refuse = (reason: string) => new TenonError("UNSUPPORTED", `its requests cannot be batched, because ${reason}`);

/** The sizes that batches must have, if the model or its description says. */
function findSteps({ steps }: Batching, inputs: Ports, outputs: Ports): readonly number[] | undefined {
  const odd = [...inputs.main, ...outputs.list].find(({ packed, pattern }) => packed || pattern?.length === 0);
  if (odd) throw refuse(`${odd.label} is ${odd.packed ? "not plain numbers" : "a scalar"}`);
  if (inputs.main.length === 0) throw refuse("it has no inputs");
  const fixed = inputs.main.filter(({ pattern }) => pattern && pattern[0] !== -1);
  const size = fixed[0]?.pattern?.[0];
  const other = fixed.find(({ pattern }) => pattern?.[0] !== size);
  if (other) throw refuse(`${fixed[0].label} and ${other.label} differ along their first axis`);
  const rigid = fixed.find(({ isResizable }) => !isResizable);
  if (rigid && (size === 1 || steps?.some((step) => step !== size)))
    throw refuse(`${rigid.label} has a first axis that is fixed at ${size}; export the model with a dynamic one`);
  const across = [...inputs.main, ...outputs.list].find((port) => !isByRow(port, inputs.main[0], size));
  if (across) throw refuse(`the first axis of ${across.label} is not the batch's`);
  const compiled = inputs.main.find(({ info }) => info.batchSteps)?.info.batchSteps;
  const stray = compiled && steps?.find((step) => !compiled.includes(step));
  if (stray) throw refuse(`it was compiled for batches of ${compiled.join(", ")}, and steps has ${stray}`);
  return steps?.toSorted((a, b) => a - b) ?? compiled ?? (size && size > 1 ? [size] : undefined);
}

export class Signature {
  readonly facts: NativeFacts;
  readonly isStateful: boolean;
  /** With batching, their first axes are open. */
  readonly inputs: Ports;
  readonly outputs: Ports;
  /** There is one, or a gap, for each input. */
  readonly aipps: readonly (Aipp | undefined)[];
  readonly reader: RequestReader;
  readonly batcher: Batcher | undefined;

  constructor(runner: NativeRunner, { name, batching }: ModelSettings) {
    const { inputs, outputs, attached } = runner.reader;
    this.facts = runner.facts;
    this.isStateful = this.facts.graph.stateful === true;
    if (batching && this.isStateful) throw refuse("it holds state, which the rows would share");
    this.batcher = batching && new Batcher(name, batching, findSteps(batching, inputs, outputs), inputs.main.length);
    this.inputs = batching ? withOpenBatch("Input", inputs) : inputs;
    this.outputs = batching ? withOpenBatch("Output", outputs) : outputs;
    this.aipps = attached.map((preparer) => preparer?.owner as Aipp | undefined);
    this.reader = new RequestReader(this.inputs, this.outputs, attached);
  }

  isThatOf({ facts }: NativeRunner): boolean {
    const portsOf = ({ graph }: NativeFacts) => JSON.stringify([graph.inputs, graph.outputs]);
    return portsOf(facts) === portsOf(this.facts);
  }

  /** With batching, the first axis is the largest that a run has. */
  largestDims({ info: { shape } }: Port): Dims | undefined {
    return this.batcher && shape?.length ? shape.with(0, this.batcher.largestRun) : shape;
  }

  /** One instance's inputs and outputs take this much, if each dimension that is not known is 1. */
  get tensorBytes(): number {
    return [...this.inputs.main, ...this.outputs.list]
      .filter(({ packed }) => !packed)
      .map((port) => {
        const [dims, { aipp }] = [this.largestDims(port) ?? [], port.info];
        return aipp?.mode === "dynamic"
          ? Math.abs(dims[0]) * aipp.largestFrame
          : Math.abs(countElements(dims)) * ARRAY_TYPES[port.dtype as NumericDType].BYTES_PER_ELEMENT;
      })
      .reduce((total, bytes) => total + bytes, 0);
  }
}
