import { type InvokeOptions, readCancellation, watchCancellation } from "../../base/cancellation.ts";
import {
  checkBoolean,
  checkFields,
  checkOptions,
  checkPath,
  checkRecord,
  copyOptions,
  ifGiven,
  oneOf,
} from "../../base/check.ts";
import { invalid, messageOf, show, showAll, TenonError } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { allEnded } from "../../base/task.ts";
import { ACCELERATORS, type Accelerator } from "../backends/descriptor.ts";
import { copyDescription } from "../descriptions/copy.ts";
import { checkNode, type EngineNode, type ItemValue, type NodeFunction } from "../factory/node.ts";
import { DOWNLOAD_CHECKS, type DownloadOptions } from "../model/progress.ts";
import { readGraph, readGraphs } from "./config.ts";
import type { EngineKey, GraphDescription } from "./description.ts";
import { Engine } from "./engine.ts";
import { Flow } from "./flow.ts";
import { copyInput } from "./input-copy.ts";
import { checkInputs, type Inputs } from "./inputs.ts";
import { Item, type ItemResult, type Origin } from "./item.ts";
import { mermaidOf } from "./mermaid.ts";
import type { NodeKeeper } from "./node-keeper.ts";
import { Run } from "./run.ts";
import { StepMaker, type StepOptions } from "./steps.ts";
import { findVertex, topologyOf, type Vertex } from "./topology.ts";

const LONGEST_LINE = 2048;
const STREAM_OPTIONS = ["signal", "context", "source", "borrow"];

/**
 * A graph's description, or the text or bytes of a config. A config has one of three forms:
 *
 * - JSON has a description, or only its engines. HiAI's field names, such as `next_node_id`, work too.
 * - HiAI's `EngineDesc` is `engines { … }` in protobuf's text format.
 * - Atlas's `graph.config` is `graphs { engines { … } connects { … } }`. It has Atlas's defaults, which are the
 *   device's side and queues of 200. Its `thread_num` is `instances`, and the item `passcode` is a model's `key`. The
 *   fields `device_id`, `oam_config`, `wait_inputdata_max_time`, `is_repeat_timeout_flag`, `holdModelFileFlag` and
 *   `receive_memory_without_dvpp` have no effect.
 */
export type GraphSource = GraphDescription | string | Uint8Array;

/** Options of `EngineGraph.open`. */
export interface GraphOptions extends DownloadOptions {
  /**
   * Functions and nodes, by the names that engines use. They come before the registries, and the graph does not close
   * them.
   */
  nodes?: Readonly<Record<string, NodeFunction | EngineNode>>;
  /** Where the models' relative paths start; by default the working directory. */
  folder?: string;
  /**
   * What engines on the device's side run on. The default is the NPU if the backend has one, and else what the file is
   * for.
   */
  accelerator?: Accelerator;
}

/** Options of `run`, `stream` and `process`. */
export interface StreamOptions {
  /** Ends the run, which throws its reason. */
  signal?: AbortSignal;
  /** Each item gets a copy of this object, which all of its engines share. */
  context?: Readonly<Record<string, unknown>>;
  /** The only source that gets the items; by default all do. */
  source?: EngineKey;
  /**
   * Saves the copy of each input, whose memory must then not change until its item has ended.
   *
   * By default the graph copies an input that is a typed array or a plain numeric Tensor, and those directly inside an
   * array or a plain object, such as `{ image }`. It copies nothing deeper.
   */
  borrow?: boolean;
}

/**
 * A pipeline of engines, which work on different items at the same time.
 *
 * @example
 * ```ts
 * import { EngineGraph } from "tenon/graph";
 *
 * await using graph = await EngineGraph.open({
 *   engines: [
 *     { name: "parse", node: (text) => Number(text) },
 *     { name: "double", node: (number) => 2 * number },
 *   ],
 * });
 * await graph.process("21"); // 42
 * ```
 */
export class EngineGraph implements Disposable, AsyncDisposable {
  /** It may hold keys, which printing the graph must not show. */
  readonly #description: GraphDescription;
  readonly #engines: ReadonlyMap<Vertex, Engine>;
  readonly #keepers: readonly NodeKeeper[];
  readonly #flow: Flow;
  /** One for each run, and each call of `process`, that is under way. */
  readonly #callers = new Map<AbortController, Run | undefined>();
  #count = 0;
  #closed = false;
  #closing: Promise<void> | undefined;

  private constructor(
    description: GraphDescription,
    engines: ReadonlyMap<Vertex, Engine>,
    keepers: readonly NodeKeeper[],
  ) {
    if (!(engines instanceof Map)) throw invalid("Make an EngineGraph with EngineGraph.open");
    this.#description = description;
    this.#engines = engines;
    this.#keepers = keepers;
    this.#flow = new Flow([...engines.values()]);
  }

  /** The graph's description as it was checked, in Tenon's field names. */
  get description(): GraphDescription {
    return this.#description;
  }

  /**
   * Creates every node and matches their tensors. If anything fails, no node stays open.
   *
   * @throws `INVALID_ARGUMENT` for a wrong description, an unknown node, a cycle, or tensors that do not match.
   * @throws `UNSUPPORTED` for a connection to another graph, or a later version of the format.
   * @throws `LIMIT_EXCEEDED` for a config over 1 MiB, or over 1,024 engines.
   * @throws `INVALID_STATE` if a node says that it is not valid.
   * @throws Whatever a node's creator throws, such as `ModelManager.open`.
   * @example
   * ```ts
   * import { readFileSync } from "node:fs";
   * import { EngineGraph } from "tenon/graph";
   *
   * await using graph = await EngineGraph.open(readFileSync("app/graph.config"), { folder: "app" });
   * ```
   */
  static async open(source: GraphSource, options?: GraphOptions): Promise<EngineGraph> {
    const description = readGraph(copyDescription(source));
    const checked = checkGraphOptions(options);
    const maker = new StepMaker(checked);
    const engines = new Map<Vertex, Engine>();
    try {
      for (const vertex of topologyOf(description)) {
        const first = vertex.first && engines.get(vertex.first);
        const steps = first?.steps ?? (await maker.make(vertex.engine, vertex.name));
        engines.set(vertex, new Engine(vertex, steps, description.priority ?? 0, engines));
        readCancellation(checked.signal, undefined);
      }
      return new EngineGraph(description, engines, [...maker.keepers.values()]);
    } catch (error) {
      await closeAll([...maker.keepers.values()]).catch((failure) => writeLog("error", messageOf(failure)));
      // An abort's reason is thrown as it is.
      readCancellation(checked.signal, undefined);
      throw error;
    }
  }

  /**
   * Reads a config that has one graph into a description, and creates nothing.
   *
   * @throws `INVALID_ARGUMENT` if the config is wrong or has several graphs.
   */
  static parse(config: string | Uint8Array): GraphDescription {
    return readGraph(config);
  }

  /** Reads a config as `parse` does, and gives a description for each of its graphs. */
  static parseAll(config: string | Uint8Array): GraphDescription[] {
    return readGraphs(config);
  }

  /** Gives a Mermaid flowchart of a graph, without opening it. */
  static toMermaid(source: GraphSource): string {
    return mermaidOf(topologyOf(readGraph(copyDescription(source))));
  }

  /** Gives a Mermaid flowchart of this graph. */
  toMermaid(): string {
    return mermaidOf([...this.#engines.keys()]);
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#closed;
  }

  /**
   * Gives an engine's node, such as its manager. `operation` chooses among the engine's `operations`.
   *
   * @throws `INVALID_ARGUMENT` if there is no such engine or operation.
   */
  getNode<T extends EngineNode = EngineNode>(engine: EngineKey, operation = 0): NoInfer<T> {
    const { steps, name } = this.#find(engine, "getNode");
    if (typeof operation !== "number" || !steps[operation])
      throw invalid(`Engine ${show(name)} has no operation ${show(operation)}`);
    return steps[operation].keeper.node as T;
  }

  /** The sum of the nodes' own estimates, in bytes. */
  estimateMemory(): number {
    return this.#keepers.reduce((total, { node }) => total + (node.estimateMemory?.() ?? 0), 0);
  }

  /**
   * Sends one item through the graph, and gives its destination's value. With several destinations, it gives an object
   * of their values by name.
   *
   * @throws Whatever an engine threw for this item.
   * @throws `QUEUE_FULL` if 2,048 items are waiting to enter the graph.
   * @throws `TIMEOUT`, or the signal's reason, if the options end the wait.
   * @throws `CLOSED` if the graph is closed.
   * @throws `INVALID_ARGUMENT` if the source generates items, which needs `run`.
   */
  async process<T = ItemValue>(input: unknown, options?: StreamOptions & InvokeOptions): Promise<NoInfer<T>> {
    const given = checkOptions(options, [...STREAM_OPTIONS, "timeout"], "process");
    const { origin, end } = this.#begin(given);
    try {
      const generator = this.#generatorOf(origin);
      if (generator) throw invalid(`Engine ${show(generator.name)} generates items, so use run instead of process`);
      if (this.#flow.waiting >= LONGEST_LINE)
        throw new TenonError("QUEUE_FULL", `${LONGEST_LINE} items wait to enter the graph; await them, or use run`);
      const item = new Item(this.#count++, origin);
      origin.signal.addEventListener("abort", () => item.fail(origin.signal.reason));
      this.#flow.add(item, origin.take(input));
      const result = await item.result;
      if (result.ok) return result.value;
      throw result.error;
    } finally {
      end();
    }
  }

  /**
   * Sends each input through the graph, and yields a result for each, in order. An engine's error is in its item's
   * result, and is not thrown.
   *
   * Inputs are read only as the queues have room. Leaving the loop abandons the items under way, and ends the inputs.
   * With no inputs, a source that generates is called once.
   *
   * @throws Whatever the inputs throw, after the earlier results.
   * @throws The signal's reason, if that is aborted.
   * @throws `CLOSED` if the graph is closed before the inputs have ended.
   * @example
   * ```ts
   * import { EngineGraph } from "tenon/graph";
   *
   * await using graph = await EngineGraph.open({ engines: [{ name: "parse", node: (text) => JSON.parse(text) }] });
   * for await (const { index, ok, value, error } of graph.run(["1", "{"])) console.log(index, ok ? value : error);
   * ```
   */
  async *run<T = ItemValue>(
    inputs: Inputs = [undefined],
    options?: StreamOptions,
  ): AsyncGenerator<ItemResult<NoInfer<T>>, void> {
    checkInputs(inputs, "process takes one item, and run an iterable, an async iterable or a stream of them");
    const { origin, controller, end } = this.#begin(checkOptions(options, STREAM_OPTIONS, "run"));
    try {
      const generator = this.#generatorOf(origin);
      const run = new Run(this.#flow, origin);
      this.#callers.set(controller, run);
      yield* run.results(generator ? generate(generator, inputs, { ...origin, signal: run.inputSignal }) : inputs);
    } finally {
      end();
    }
  }

  /**
   * Gives `run` as a pair of web streams, for `pipeThrough`. Whatever `run` would throw becomes the readable side's
   * error.
   *
   * @throws `INVALID_ARGUMENT` if an option is unknown.
   * @example
   * ```ts
   * declare const frames: ReadableStream<Uint8Array>;
   * await frames.pipeThrough(graph.stream()).pipeTo(new WritableStream({ write: ({ value }) => console.log(value) }));
   * ```
   */
  stream<T = ItemValue>(
    options?: StreamOptions,
  ): { readable: ReadableStream<ItemResult<NoInfer<T>>>; writable: WritableStream } {
    const { signal, ...rest } = copyOptions(options, STREAM_OPTIONS, "stream");
    const { readable: inputs, writable } = new TransformStream();
    const cancelled = new AbortController();
    const unwatch = watchCancellation(readCancellation(signal, undefined), (reason) => cancelled.abort(reason));
    const results = this.run<T>(inputs, { ...rest, signal: cancelled.signal });
    const end = async (reason?: unknown) => {
      unwatch();
      cancelled.abort(reason);
      await results.return();
      if (!inputs.locked) await inputs.cancel(reason);
    };
    const readable = new ReadableStream<ItemResult<T>>({
      async pull(controller) {
        const next = await results.next().catch((error) => end(error).then(() => Promise.reject(error)));
        if (!next.done) return controller.enqueue(next.value);
        unwatch();
        controller.close();
      },
      cancel: end,
    });
    return { readable, writable };
  }

  /**
   * Takes no more items, finishes those that it has, and closes the nodes that it created. A run with inputs left then
   * throws `CLOSED`.
   *
   * With `abort`, the items reject with `CLOSED` too, and it waits only for the calls that are under way. If a node
   * fails to close, calling this again retries.
   */
  async close(options?: { abort?: boolean }): Promise<void> {
    const abort = checkBoolean(checkOptions(options, ["abort"], "close").abort ?? false, "abort");
    this.#closed = true;
    for (const [controller, run] of [...this.#callers]) {
      if (abort) controller.abort(new TenonError("CLOSED", "The graph was closed before this item was done"));
      run?.stopReading(new TenonError("CLOSED", "The graph was closed before the inputs of this run had ended"));
    }
    this.#closing ??= this.#flow
      .drained()
      .then(() => closeAll(this.#keepers))
      .finally(() => (this.#closing = undefined));
    await this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Starts closing, and logs a failure. */
  [Symbol.dispose](): void {
    this.close().catch((error) => writeLog("error", messageOf(error)));
  }

  #begin(options: Record<string, unknown>): { origin: Origin; controller: AbortController; end: () => void } {
    const cancellation = readCancellation(options.signal, options.timeout);
    const context = ifGiven(options.context, (value) => checkRecord(value, "context"));
    const source = ifGiven(options.source, (key) => this.#find(key as EngineKey, "The option source"));
    const take = checkBoolean(options.borrow ?? false, "borrow") ? (input: unknown) => input : copyInput;
    if (source?.vertex.inputs.length) throw invalid(`Engine ${show(source.name)} is not a source`);
    if (this.#closed) throw new TenonError("CLOSED", "The graph is closed");
    const controller = new AbortController();
    const unwatch = watchCancellation(cancellation, (reason) => controller.abort(reason));
    this.#callers.set(controller, undefined);
    const end = () => {
      unwatch();
      this.#callers.delete(controller);
      controller.abort(NO_LONGER_WANTED);
    };
    return { origin: { context, signal: controller.signal, source, take }, controller, end };
  }

  #generatorOf({ source }: Origin): Engine | undefined {
    const sources = source ? [source] : [...this.#engines.values()].filter(({ vertex }) => vertex.inputs.length === 0);
    const generator = sources.find(({ generates }) => generates);
    if (!generator || sources.length === 1) return generator;
    throw invalid(
      `Engine ${show(generator.name)} generates items, so a run needs the option source: one of ${showAll(sources.map(({ name }) => name))}`,
    );
  }

  #find(key: EngineKey, what: string): Engine {
    return this.#engines.get(findVertex([...this.#engines.keys()], key, what)) as Engine;
  }
}

const NO_LONGER_WANTED = new TenonError("CLOSED", "The item's result is no longer wanted");

function checkGraphOptions(options: unknown): StepOptions {
  return checkFields<StepOptions>(options, "EngineGraph.open", {
    nodes: (value) =>
      Object.fromEntries(
        Object.entries(checkRecord(value, "nodes")).map(([name, node]) => [
          name,
          checkNode(node, `nodes[${show(name)}]`),
        ]),
      ),
    folder: checkPath,
    accelerator: oneOf(ACCELERATORS),
    ...DOWNLOAD_CHECKS,
  });
}

async function* generate(
  { steps, priority }: Engine,
  inputs: Inputs,
  { context, signal }: Origin,
): AsyncGenerator<unknown> {
  let requestId = 0;
  for await (const input of inputs)
    yield* steps[0].keeper.generate(input, { context: { ...context }, requestId: requestId++, priority, signal });
}

/** Each gets its turn, whichever fail. */
async function closeAll(keepers: readonly NodeKeeper[]): Promise<void> {
  const closings = keepers.map((keeper) => keeper.close());
  await allEnded(closings);
}
