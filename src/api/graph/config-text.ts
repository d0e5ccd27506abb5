// Reads graph.config, and EngineDesc, in protobuf's text format. The result has the files' own field names.
import { type Field, readTextProto, type Schema, UNREAD } from "../../base/text-proto.ts";
import { DEVICES, FRAMEWORKS, FREQUENCIES } from "../descriptions/model.ts";
import { ENGINE_TYPES, SIDES } from "./description.ts";

const enumOf = (numbers: Record<string, number>) => ({
  enum: Object.fromEntries(Object.entries(numbers).map(([name, number]) => [name.toUpperCase(), number])),
});

const ITEM: Schema = {
  name: "string",
  value: "string",
  get sub_items() {
    return [{ message: ITEM }] as const;
  },
};
const CONFIG = { message: { items: [{ message: ITEM }] } } as const;

const PARAMETER: Schema = {
  name: "string",
  type: "string",
  value: "string",
  desc: "string",
  get sub_paras() {
    return [{ message: PARAMETER }] as const;
  },
};
const TENSOR: Schema = { name: "string", type: "string", compatible_type: ["string"], paras: [{ message: PARAMETER }] };

const MODEL: Schema = {
  name: "string",
  type: "int32",
  version: "string",
  size: "int32",
  path: "string",
  sub_path: ["string"],
  key: "string",
  sub_key: ["string"],
  frequency: enumOf(FREQUENCIES),
  device_type: enumOf(DEVICES),
  framework: enumOf(FRAMEWORKS),
  data: "bytes",
  inputs: [{ message: TENSOR }],
  outputs: [{ message: TENSOR }],
};

const ENGINE_CONFIG: Schema = {
  id: "uint32",
  engine_name: "string",
  so_name: ["string"],
  internal_so_name: ["string"],
  side: enumOf(SIDES),
  thread_num: "uint32",
  thread_priority: "uint32",
  queue_size: "uint32",
  ai_config: CONFIG,
  ai_model: [{ message: MODEL }],
  wait_inputdata_max_time: "uint32",
  is_repeat_timeout_flag: "bool",
  holdModelFileFlag: "uint32",
  oam_config: { message: UNREAD },
};

const CONNECTION: Schema = {
  src_engine_id: "uint32",
  src_port_id: "uint32",
  target_graph_id: "uint32",
  target_engine_id: "uint32",
  target_port_id: "uint32",
  receive_memory_without_dvpp: "bool",
};

const GRAPH: Schema = {
  graph_id: "uint32",
  priority: "int32",
  device_id: "string",
  engines: [{ message: ENGINE_CONFIG }],
  connects: [{ message: CONNECTION }],
};

const ENGINE_DESC: Schema = {
  id: "uint32",
  type: enumOf(ENGINE_TYPES),
  name: "string",
  so_name: ["string"],
  side: enumOf(SIDES),
  priority: "int32",
  instance_cnt: "uint32",
  next_node_id: ["uint32"],
  user_input_cb: "bool",
  user_output_cb: "bool",
  oper: [{ message: { name: "string", config: CONFIG, mode_desc: [{ message: MODEL }] } }],
};

const FILE: Schema = { graphs: [{ message: GRAPH }], engines: [{ message: ENGINE_DESC }], priority: "int32" };

/** A path can be a signed URL, and an item's value a key. */
const SECRET_NAMES = /key|path|value/i;

function plainValue({ value }: Field): unknown {
  return typeof value === "object" && !(value instanceof Uint8Array) ? plainMessage(value as object) : value;
}

function plainMessage(message: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(message).map(([name, field]) => [
      name,
      Array.isArray(field) ? field.map(plainValue) : plainValue(field),
    ]),
  );
}

export function readConfigText(source: string): Record<string, unknown> {
  return plainMessage(readTextProto(source, FILE, SECRET_NAMES));
}
