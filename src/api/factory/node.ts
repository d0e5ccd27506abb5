// What an engine of a graph runs.
import { checkIdleTime, isRecord } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { Accelerator } from "../backends/descriptor.ts";
import type { NodeConfig } from "../descriptions/items.ts";
import type { ModelDescription } from "../descriptions/model.ts";
import type { DownloadOptions } from "../model/progress.ts";

/** Whatever passes between engines. */
// biome-ignore lint/suspicious/noExplicitAny: a graph can come from a file, so its values' types are not known
export type ItemValue = any;

/** What a node is told with each item. All but `port` are also options of a manager's `process`. */
export interface NodeCall {
  /** The item's own object, which its engines share and can add to. */
  readonly context: Record<string, unknown>;
  /** The item's index. */
  readonly requestId: number;
  readonly priority: number;
  /** Aborted once the result is no longer wanted. */
  readonly signal: AbortSignal;
  /** Only an engine to which items return gets this: the input port by which the item has come. */
  readonly port?: number;
}

/**
 * What an engine does with one item. Returning `undefined` drops the item.
 *
 * A generator function is a source that makes many items of one, and those do not share its context. It must end when
 * its signal is aborted, because closing the graph waits for it.
 */
export type NodeFunction = (input: ItemValue, call: NodeCall) => unknown;

/** A step that has state. It needs `process`, `processSync` or `generate`. A `ModelManager` is a node. */
export interface EngineNode {
  /** Works on one item, and may return a promise. */
  process?(input: ItemValue, call: NodeCall): unknown;
  /** Works on one item, blocking. */
  processSync?(input: ItemValue, call: NodeCall): unknown;
  /** For a source: the items that one input makes. */
  generate?(input: ItemValue, call: NodeCall): Iterable<unknown> | AsyncIterable<unknown>;
  /** A graph calls `processSync` for "sync", and `process` otherwise. By default it follows from the node's methods. */
  readonly executionMode?: "sync" | "async" | "both";
  /** It is asked as a graph is built, and before each item. False makes that fail with `INVALID_STATE`. */
  isValid?(): boolean;
  /** It is called after `maxIdleTime` with no item. */
  idleRelease?(): unknown;
  /** It is called before the first item after an `idleRelease`. */
  idleResume?(): unknown;
  /** Milliseconds with no item before `idleRelease`; 60,000 by default. */
  readonly maxIdleTime?: number;
  /** Gives the bytes that the node takes. */
  estimateMemory?(): number;
  /** Called by the graph that created it. */
  close?(): unknown;
}

/** What a node is created from. `signal` and `onProgress` are for its creation alone. */
export interface NodeSetup extends Readonly<DownloadOptions> {
  readonly config?: NodeConfig;
  readonly models?: readonly ModelDescription[];
  /** How many calls it may get at once. */
  readonly instances?: number;
  readonly side?: "host" | "device";
  /** The default for its models. It is "cpu" on the host's side, and on the device's whatever the graph names. */
  readonly accelerator?: Accelerator;
}

const METHODS = [
  "process",
  "processSync",
  "generate",
  "isValid",
  "idleRelease",
  "idleResume",
  "estimateMemory",
  "close",
];

export function modeOf(node: EngineNode): NonNullable<EngineNode["executionMode"]> {
  return node.executionMode ?? (node.processSync ? (node.process ? "both" : "sync") : "async");
}

export function isGenerator(value: unknown): boolean {
  return /GeneratorFunction]$/.test(Object.prototype.toString.call(value));
}

/** A function becomes a node. */
export function checkNode(value: unknown, what: string): EngineNode {
  if (typeof value === "function")
    return isGenerator(value) ? { generate: value as EngineNode["generate"] } : { process: value as NodeFunction };
  if (!isRecord(value)) throw invalid(`${what} must be a function or a node, got ${show(value)}`);
  const odd = METHODS.find((method) => value[method] !== undefined && typeof value[method] !== "function");
  if (odd) throw invalid(`${what}.${odd} must be a method, got ${show(value[odd])}`);
  const node = value as EngineNode;
  const mode = modeOf(node);
  if (!["sync", "async", "both"].includes(mode))
    throw invalid(`${what}.executionMode must be "sync", "async" or "both", got ${show(mode)}`);
  const needed = [mode !== "sync" && "process", mode !== "async" && "processSync"].find(
    (method) => method && !value[method],
  );
  if (needed && !node.generate)
    throw invalid(`${what} has the execution mode "${mode}", so it needs a ${needed} method`);
  checkIdleTime(node.maxIdleTime ?? 0, `${what}.maxIdleTime`);
  return node;
}
