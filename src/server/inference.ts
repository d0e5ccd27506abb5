// One inference: from a request that has been read, through the manager, to its answer.

import type { Results } from "../api/interpreter/interpreter.ts";
import type { ManagedModel, ModelManager, ProcessOptions } from "../api/manager/manager.ts";
import type { TensorInfo } from "../api/model/info.ts";
import { entriesOf, type Fields, type NamedTensor, parametersOf } from "../api/protocol/message.ts";
import { Contents } from "../api/tensor/contents.ts";
import { contentsOf, type Tensor, tensorOf } from "../api/tensor/tensor.ts";
import { checkBoolean, checkInteger, LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, show, TenonError } from "../base/error.ts";
import type { Answer } from "./answers.ts";
import { classify } from "./classification.ts";
import type { InferenceRequest } from "./requests.ts";
import { batchLimitOf } from "./triton.ts";

interface Wanted {
  readonly name: string;
  readonly isBinary: boolean;
  readonly isNative: boolean;
  /** How many of its highest values to give in its place, or 0 for the tensor itself. */
  readonly classes: number;
}

function readParameters(fields: Fields, what: string): Fields {
  const parameters = parametersOf(fields, what);
  // To ignore this parameter of Triton's would give a wrong answer.
  if (parameters.shared_memory_region)
    throw new TenonError("UNSUPPORTED", `${what} has the parameter shared_memory_region, which this server lacks`);
  return parameters;
}

function checkIsTensor(role: string, info: TensorInfo | undefined): void {
  if (info?.kind)
    throw new TenonError(
      "UNSUPPORTED",
      `${role} ${show(info.name)} is a ${info.kind}, and the protocol has only tensors`,
    );
}

function readWanted(fields: Fields, { outputs }: ManagedModel, allBinary: boolean): Wanted[] {
  const entries = fields.outputs === undefined || fields.outputs === null ? [] : entriesOf(fields, "outputs");
  if (entries.length === 0) {
    const tensors = outputs.filter(({ kind }) => !kind);
    if (tensors.length === 0) checkIsTensor("Output", outputs[0]);
    return tensors.map(({ name }) => ({ name, isBinary: allBinary, isNative: false, classes: 0 }));
  }
  return entries.map((entry) => {
    const { name } = entry;
    checkIsTensor(
      "Output",
      outputs.find((info) => info.name === name),
    );
    const { binary_data, native, classification } = readParameters(entry, `Output ${show(name)}`);
    return {
      name,
      isBinary: checkBoolean(binary_data ?? allBinary, "binary_data"),
      isNative: checkBoolean(native ?? false, "native"),
      classes: checkInteger(classification ?? 0, 0, Number.MAX_SAFE_INTEGER, "classification"),
    };
  });
}

/** As in Triton's extension: priority 1 is the highest, a timeout is in microseconds, and 0 is neither. */
function readSchedule(parameters: Fields, longest: number | undefined): { priority: number; timeout?: number } {
  const [level, microseconds] = ["priority", "timeout"].map((name) =>
    checkInteger(parameters[name] ?? 0, 0, Number.MAX_SAFE_INTEGER, name),
  );
  return {
    priority: level && 1 / level,
    timeout: microseconds ? Math.min(microseconds / 1000, longest ?? LONGEST_TIMEOUT) : longest,
  };
}

/** As in Triton's extension: an id of 0 or "" is none, and a sequence's first request must say that it is. */
function readSequence({ sequence_id, sequence_start, sequence_end }: Fields): ProcessOptions {
  return {
    sequence: (sequence_id === 0 || sequence_id === ""
      ? undefined
      : (sequence_id ?? undefined)) as ProcessOptions["sequence"],
    sequenceStart: checkBoolean(sequence_start ?? false, "sequence_start"),
    sequenceEnd: checkBoolean(sequence_end ?? false, "sequence_end"),
  };
}

function toFeeds(tensors: readonly NamedTensor[]): Map<string, Tensor> {
  return new Map(
    tensors.map(({ name, dtype, dims, data }) => [name, tensorOf(new Contents(dtype, dims, undefined, data))]),
  );
}

/** An optional output that has no value is left out. */
function readOutputs(results: Results, wanted: readonly Wanted[], model: ManagedModel): NamedTensor[] {
  const outputs: NamedTensor[] = [];
  for (const { name, classes } of wanted) {
    const contents = contentsOf(results[name]);
    if (!contents) continue;
    const output = { name, dtype: contents.dtype, dims: contents.dims, data: contents.data(name) };
    outputs.push(classes > 0 ? classify(output, classes, batchLimitOf(model) > 0, model.metadata.labels) : output);
  }
  return outputs;
}

/** `model` must be the one that serves now. The request's tensors have been read by the time this returns. */
export function infer(
  manager: ModelManager,
  model: ManagedModel,
  { fields, tensors }: InferenceRequest,
  signal: AbortSignal,
  longest: number | undefined,
): Promise<Answer> {
  for (const info of model.inputs) if (!info.optional) checkIsTensor("Input", info);
  const id = fields.id ?? undefined;
  if (id !== undefined && typeof id !== "string") throw invalid(`"id" must be a string, got ${show(id)}`);
  const parameters = readParameters(fields, "The request");
  const wanted = readWanted(fields, model, checkBoolean(parameters.binary_data_output ?? false, "binary_data_output"));
  const { priority, timeout } = readSchedule(parameters, longest);
  const { sequence, sequenceStart, sequenceEnd } = readSequence(parameters);
  const outputs = wanted.map(({ name }) => name);
  const native = wanted.filter(({ isNative }) => isNative).map(({ name }) => name);
  const options = { priority, timeout, sequence, sequenceStart, sequenceEnd, signal, requestId: id, outputs, native };

  return manager.process(model.name, toFeeds(tensors), options).then((results) => ({
    about: { model_name: model.name, model_version: model.version || undefined, id },
    outputs: readOutputs(results, wanted, model),
    isBinary: (name) => wanted.some((output) => output.isBinary && output.name === name),
    isOwed: sequence !== undefined,
    close() {
      for (const name of outputs) results[name]?.close();
    },
  }));
}
