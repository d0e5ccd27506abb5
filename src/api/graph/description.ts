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

/** One step of a pipeline. Its `inputs` and `outputs`, where given, replace those that its node describes. */
export interface EngineDescription extends TensorContract {
  /** `next`, connections and errors refer to the engine by this. */
  readonly name: string;
  /** A number that can stand for the name. */
  readonly id?: number;
  /** By default this follows from the connections. A source or a destination with no node passes its items on. */
  readonly type?: "source" | "normal" | "destination";
  /**
   * What the engine runs: a function, a node, or the name of one. The default is the node that has the engine's `name`,
   * or else a manager of its `models`, or else the algorithm of that name.
   */
  readonly node?: NodeFunction | EngineNode | string;
  /** Several steps to run in turn, in place of `node`. */
  readonly operations?: readonly EngineOperation[];
  /** Settings for its node. The item `model_path` or `model` gives the engine a model. */
  readonly config?: NodeConfig;
  /** Models for its node. With no node, the engine runs them in a `ModelManager`. */
  readonly models?: readonly ModelDescription[];
  /**
   * Which of a manager's models to run. The default is the only one, or else the `model_name` in the item's context.
   */
  readonly model?: string;
  /** Gives its models a default accelerator. "host" is the CPU. "device" is the graph's `accelerator`. */
  readonly side?: "host" | "device";
  /** The higher starts first, and goes first in a manager's queue; 0 by default. */
  readonly priority?: number;
  /**
   * How many items it works on at once, and how many instances its own models have. The default is 1, or as many items
   * as keep its manager busy.
   */
  readonly instances?: number;
  /** How many items can wait for it, up to 65,536; 8 by default. */
  readonly queueSize?: number;
  /** The engines that get its result. Each gets the same value, and not a copy. */
  readonly next?: EngineKey | readonly EngineKey[];
  /** HiAI's libraries for the engine. They are only recorded, and are never loaded. */
  readonly soNames?: readonly string[];
  /** It is only recorded. */
  readonly userInputCallback?: boolean;
  /** It is only recorded. */
  readonly userOutputCallback?: boolean;
}

/**
 * Joins one engine's output port to another's input port. Several engines may feed one port, as long as only one of
 * them sends each item.
 *
 * An engine can get a result back at another of its ports, as Atlas's host engines do. Its node is then called once for
 * each port that the item comes to, and the call's `port` says which. Errors and flowcharts call the visit to port 1 of
 * "host" `host:1`. A visit can send by any output port that leads on, or back to a higher port, and with none it is a
 * destination. A loop that has no `toPort`, or returns to the port by which items enter, is refused as a cycle.
 *
 * @example
 * ```ts
 * import { EngineGraph } from "tenon/graph";
 *
 * await using graph = await EngineGraph.open({
 *   engines: [
 *     { name: "host", node: (value, { port }) => (port === 0 ? Number(value) : `got ${value}`) },
 *     { name: "work", node: (number) => 2 * number },
 *   ],
 *   connections: [
 *     { from: "host", to: "work" },
 *     { from: "work", to: "host", toPort: 1 },
 *   ],
 * });
 * await graph.process("21"); // "got 42"
 * ```
 */
export interface Connection {
  readonly from: EngineKey;
  readonly to: EngineKey;
  /**
   * 0 by default. An engine with several output ports returns an array by port, in which `undefined` drops the item on
   * that branch.
   */
  readonly fromPort?: number;
  /** By default this is the next port that is free. An engine with several input ports gets an array by port. */
  readonly toPort?: number;
}

/** A pipeline. With neither `next` nor `connections`, its engines form a chain. */
export interface GraphDescription {
  /** The version of this format, for a config that is stored. Only 1 exists, and leaving it out always means that. */
  readonly version?: 1;
  readonly engines: readonly EngineDescription[];
  readonly connections?: readonly Connection[];
  /** It is added to each engine's priority. */
  readonly priority?: number;
  /** It is only recorded. */
  readonly id?: number;
  /** It is only recorded. */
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
