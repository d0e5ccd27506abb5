// A model as Triton's configuration and repository extensions describe one.
import { imageShapeOf } from "../api/image/target.ts";
import type { ManagedModel } from "../api/manager/manager.ts";
import type { TensorInfo } from "../api/model/info.ts";
import { parseJson } from "../api/protocol/json.ts";
import type { Fields } from "../api/protocol/message.ts";
import { writeMetadata } from "../api/protocol/metadata.ts";
import { DATATYPES } from "../api/protocol/values.ts";
import { checkBoolean, checkRecord } from "../base/check.ts";
import { TenonError } from "../base/error.ts";

/** A configuration must name a number, although an open axis has no limit. */
const ANY_BATCH = 2 ** 31 - 1;
const MAX_INDEX_REQUEST = 4096;

interface Listed {
  readonly name: string;
  readonly datatype: string;
  readonly shape: readonly number[];
}

/** The most rows that a request can have, or 0 if the tensors have no first axis in common. */
export function batchLimitOf({ inputs, outputs, maxBatch }: ManagedModel): number {
  if (maxBatch > 1) return maxBatch;
  const shapes = [...inputs, ...outputs].filter(({ kind }) => !kind).map(({ shape }) => shape ?? []);
  const allStartWith = (rows: number) => shapes.every((shape) => shape.length > 1 && shape[0] === rows);
  return allStartWith(-1) ? ANY_BATCH : allStartWith(1) ? 1 : 0;
}

/** An input is a picture if its layout is stated, or if one or three channels lie where a picture has them. */
function formatOf({ name, shape, layout }: TensorInfo): string {
  if (shape?.length !== 4) return "FORMAT_NONE";
  const image = imageShapeOf(shape, layout, name);
  const isPicture = layout ? layout !== "NC4HW4" : image.channels === 1 || image.channels === 3;
  return isPicture ? `FORMAT_${image.layout}` : "FORMAT_NONE";
}

/** It describes the tensors as the metadata does, less any batch axis. */
export function writeConfig(model: ManagedModel): Fields {
  const { name, platform, inputs, outputs } = writeMetadata(model);
  const limit = batchLimitOf(model);
  const write = ({ name, datatype, shape }: Listed) => ({
    name,
    data_type: `TYPE_${datatype === DATATYPES.string ? "STRING" : datatype}`,
    dims: shape.slice(limit > 0 ? 1 : 0),
  });
  return {
    name,
    platform,
    backend: model.placement.backend,
    max_batch_size: limit,
    input: (inputs as Listed[]).map((listed) => {
      const info = model.inputs.find((input) => input.name === listed.name) as TensorInfo;
      return { ...write(listed), format: formatOf(info), optional: info.optional === true };
    }),
    output: (outputs as Listed[]).map(write),
    instance_group: [{ count: model.instances }],
    ...(model.maxBatch > 1 && { dynamic_batching: {} }),
    ...(model.stateful && { sequence_batching: {} }),
  };
}

/** Whether the request asks for only the models that are ready. Its body may be empty. */
export function readIndexRequest(body: Uint8Array): boolean {
  if (body.length > MAX_INDEX_REQUEST)
    throw new TenonError("LIMIT_EXCEEDED", `This route takes up to ${MAX_INDEX_REQUEST} bytes`);
  return body.length > 0 && checkBoolean(checkRecord(parseJson(body), "The body").ready ?? false, "ready");
}

export function writeIndexEntry({ name, version }: ManagedModel, isReady: boolean): Fields {
  const state = isReady
    ? { state: "READY", reason: "" }
    : { state: "UNAVAILABLE", reason: "The server is stopping, or cannot load it" };
  return { name, version: version || undefined, ...state };
}
