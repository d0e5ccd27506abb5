// One inference: from a request's body, through the manager, to the response.

import type { ManagedModel, ModelManager, ProcessOptions } from "../api/manager/manager.ts";
import type { TensorInfo } from "../api/model/info.ts";
import {
  entriesOf,
  type Fields,
  JSON_LENGTH,
  type NamedTensor,
  parametersOf,
  readMessage,
  writeMessage,
} from "../api/protocol/message.ts";
import { Contents } from "../api/tensor/contents.ts";
import { contentsOf, type Tensor, tensorOf } from "../api/tensor/tensor.ts";
import { checkBoolean, checkInteger, LONGEST_TIMEOUT } from "../base/check.ts";
import { invalid, show, TenonError } from "../base/error.ts";
import type { Settings } from "./options.ts";

/** Other servers' parameters that change the answer, so that to ignore one would give a wrong one. */
const FOREIGN_PARAMETERS = ["classification", "shared_memory_region"];

interface Wanted {
  readonly name: string;
  readonly isBinary: boolean;
  readonly isNative: boolean;
}

function readParameters(fields: Fields, what: string): Fields {
  const parameters = parametersOf(fields, what);
  const foreign = FOREIGN_PARAMETERS.find((name) => parameters[name]);
  if (foreign) throw new TenonError("UNSUPPORTED", `${what} has the parameter ${foreign}, which this server lacks`);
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
    return tensors.map(({ name }) => ({ name, isBinary: allBinary, isNative: false }));
  }
  return entries.map((entry) => {
    const { name } = entry;
    checkIsTensor(
      "Output",
      outputs.find((info) => info.name === name),
    );
    const { binary_data, native } = readParameters(entry, `Output ${show(name)}`);
    return {
      name,
      isBinary: checkBoolean(binary_data ?? allBinary, "binary_data"),
      isNative: checkBoolean(native ?? false, "native"),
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

/** `model` must be the one that serves now. */
export async function infer(
  manager: ModelManager,
  model: ManagedModel,
  request: Request,
  body: Uint8Array,
  settings: Settings,
): Promise<Response> {
  for (const info of model.inputs) if (!info.optional) checkIsTensor("Input", info);
  const { fields, tensors } = readMessage(body, request.headers.get(JSON_LENGTH), "inputs", settings.maxTensorBytes);
  const id = fields.id ?? undefined;
  if (id !== undefined && typeof id !== "string") throw invalid(`"id" must be a string, got ${show(id)}`);
  const parameters = readParameters(fields, "The request");
  const wanted = readWanted(fields, model, checkBoolean(parameters.binary_data_output ?? false, "binary_data_output"));

  const results = await manager.process(model.name, toFeeds(tensors), {
    ...readSchedule(parameters, settings.timeout),
    ...readSequence(parameters),
    signal: request.signal,
    requestId: id,
    outputs: wanted.map(({ name }) => name),
    native: wanted.filter(({ isNative }) => isNative).map(({ name }) => name),
  });

  try {
    // An optional output that has no value is left out.
    const outputs = wanted.flatMap(({ name }) => {
      const contents = contentsOf(results[name]);
      return contents ? { name, dtype: contents.dtype, dims: contents.dims, data: contents.data(name) } : [];
    });
    const binary = new Set(wanted.filter(({ isBinary }) => isBinary).map(({ name }) => name));
    const about = { model_name: model.name, model_version: model.version || undefined, id };
    const message = writeMessage(about, "outputs", outputs, (name) => binary.has(name));
    return new Response(message.body, { headers: message.headers });
  } finally {
    for (const { name } of wanted) results[name]?.close();
  }
}
