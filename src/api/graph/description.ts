// What a graph is built from.
import {
  arrayOf,
  asList,
  between,
  checkBoolean,
  checkFields,
  checkPriority,
  checkString,
  checkText,
  enumOf,
  isRecord,
  required,
} from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { checkNodeConfig, type NodeConfig } from "../descriptions/items.ts";
import { checkModelDescription, MOST_INSTANCES, type ModelDescription } from "../descriptions/model.ts";
import { CONTRACT_CHECKS, type TensorContract } from "../descriptions/operation.ts";
import { checkNode, type EngineNode, type NodeFunction } from "../factory/node.ts";

/** An engine's name, or its id. */
export type EngineKey = string | number;

/** One step of an engine: a registered node or algorithm. */
export interface EngineOperation {
  readonly name: string;
  readonly config?: NodeConfig;
  readonly models?: readonly ModelDescription[];
}

/** An engine is one step of a pipeline. Its tensors, where given, replace those that its node describes. */
export interface EngineDescription extends TensorContract {
  readonly name: string;
  readonly id?: number;
  /** By default, by whether anything comes before it and after it. */
  readonly type?: "source" | "normal" | "destination";
  /** What it runs. By default, what is registered under its name, or else a manager of its models. */
  readonly node?: NodeFunction | EngineNode | string;
  /** Instead of `node`: several steps in turn. */
  readonly operations?: readonly EngineOperation[];
  readonly config?: NodeConfig;
  readonly models?: readonly ModelDescription[];
  /** Which of a manager's models it runs. */
  readonly model?: string;
  /** Gives its models their default accelerator. */
  readonly side?: "host" | "device";
  /** The higher starts first, and goes first in a manager's queue; 0 by default. */
  readonly priority?: number;
  /** How many items it works on at once. By default 1, or what keeps its manager busy. */
  readonly instances?: number;
  /** How many items can wait for it; 8 by default. */
  readonly queueSize?: number;
  /** The engines that get its result. */
  readonly next?: EngineKey | readonly EngineKey[];
  /** These three are recorded, and have no effect. No library is ever loaded. */
  readonly soNames?: readonly string[];
  readonly userInputCallback?: boolean;
  readonly userOutputCallback?: boolean;
}

/** An edge with ports. */
export interface Connection {
  readonly from: EngineKey;
  readonly to: EngineKey;
  /** An engine with several output ports returns an array, by port; 0 by default. */
  readonly fromPort?: number;
  /** An engine with several input ports is given an array, by port. By default the next that is free. */
  readonly toPort?: number;
}

/** A pipeline. With neither `next` nor `connections`, its engines form a chain. */
export interface GraphDescription {
  /** Of this format, for a config that is stored. Only 1 exists, and leaving it out always means that. */
  readonly version?: 1;
  readonly engines: readonly EngineDescription[];
  readonly connections?: readonly Connection[];
  /** Added to each engine's. */
  readonly priority?: number;
  /** These two are recorded, and have no effect. */
  readonly id?: number;
  readonly deviceId?: string;
}

export const SIDES = { device: 0, host: 1 };
export const ENGINE_TYPES = { normal: 0, source: 1, dest: 2 };
const LONGEST_QUEUE = 65_536;
const anId = between(0, 2 ** 32 - 1);
const aPort = between(0, 255);

function checkKey(value: unknown, what: string): EngineKey {
  return typeof value === "number" ? anId(value, what) : checkText(value, what);
}

function checkType(value: unknown, what: string): EngineDescription["type"] {
  const type = enumOf({ ...ENGINE_TYPES, destination: undefined })(value, what);
  return type === "dest" ? "destination" : type;
}

function checkOperation(value: unknown, what: string): EngineOperation {
  const checks = { name: checkText, config: checkNodeConfig, models: arrayOf(checkModelDescription) };
  const operation = checkFields<EngineOperation>(value, what, checks);
  required(operation.name, `${what}.name`);
  return operation;
}

function checkEngine(value: unknown, what: string): EngineDescription {
  const engine = checkFields<EngineDescription>(value, what, {
    name: checkText,
    id: anId,
    type: checkType,
    node: (node, label) => (typeof node === "string" ? checkText(node, label) : checkNode(node, label)),
    operations: arrayOf(checkOperation),
    config: checkNodeConfig,
    models: arrayOf(checkModelDescription),
    model: checkText,
    side: enumOf(SIDES),
    priority: checkPriority,
    instances: between(1, MOST_INSTANCES),
    queueSize: between(1, LONGEST_QUEUE),
    next: (next, label) => arrayOf(checkKey)(asList(next), label),
    soNames: arrayOf(checkString),
    userInputCallback: checkBoolean,
    userOutputCallback: checkBoolean,
    ...CONTRACT_CHECKS,
  });
  const { name, node, operations, models, config } = engine;
  required(name, `${what}.name`);
  if (operations?.length && (node || models?.length || config?.items?.length))
    throw invalid(`Engine ${show(name)} has operations, so its node, models and config belong in those`);
  if (typeof node === "object" && (models?.length || config?.items?.length))
    throw invalid(`Engine ${show(name)} has a node that is made already, so it takes no models or config`);
  return engine;
}

function checkConnection(value: unknown, what: string): Connection {
  const connection = checkFields<Connection>(value, what, {
    from: checkKey,
    to: checkKey,
    fromPort: aPort,
    toPort: aPort,
  });
  required(connection.from, `${what}.from`);
  required(connection.to, `${what}.to`);
  return connection;
}

export function checkGraphDescription(value: unknown): GraphDescription {
  // Before the other fields, which a later version may have changed.
  if (isRecord(value) && value.version !== undefined && value.version !== 1)
    throw new TenonError(
      "UNSUPPORTED",
      `The graph is in version ${show(value.version)} of the format, and this Tenon reads 1`,
    );
  const graph = checkFields<GraphDescription>(value, "graph", {
    version: () => 1,
    engines: arrayOf(checkEngine),
    connections: arrayOf(checkConnection),
    priority: checkPriority,
    id: anId,
    deviceId: checkString,
  });
  if (!graph.engines?.length) throw invalid("A graph needs at least one engine");
  return graph;
}
