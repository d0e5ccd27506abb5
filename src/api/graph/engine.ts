// What one engine does with an item.
import { invalid, show } from "../../base/error.ts";
import type { NodeCall } from "../factory/node.ts";
import { type Party, pickTensor, type Wiring, wire } from "./matching.ts";
import type { Step } from "./steps.ts";
import { type Edge, hasPorts, type Vertex } from "./topology.ts";

const USUAL_QUEUE_SIZE = 8;

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

export class Engine {
  readonly vertex: Vertex;
  readonly name: string;
  readonly priority: number;
  readonly queueSize: number;
  /** How many items it works on at once. */
  readonly width: number;
  readonly steps: readonly Step[];
  /** Whether it is a source that makes many items of one. */
  readonly generates: boolean;
  readonly #gives: Party;
  /** Each step has one wiring. */
  readonly #wirings: readonly Wiring[];
  readonly #portCount: number;
  readonly #hasOutputPorts: boolean;

  /** `engines` has all that feed it. */
  constructor(vertex: Vertex, steps: readonly Step[], graphPriority: number, engines: ReadonlyMap<Vertex, Engine>) {
    const { name, engine, inputs } = vertex;
    const [first, last] = [steps[0], steps[steps.length - 1]];
    this.vertex = vertex;
    this.name = name;
    this.steps = steps;
    this.priority = graphPriority + (engine.priority ?? 0);
    this.queueSize = engine.queueSize ?? USUAL_QUEUE_SIZE;
    const wanted = steps.filter(({ isSized }) => isSized || !engine.instances).map(({ concurrency }) => concurrency);
    this.width = Math.max(engine.instances ?? 1, ...wanted);
    this.generates = first.keeper.node.generate !== undefined && !vertex.first;
    const misplaced = steps.find(({ keeper: { node } }, at) =>
      vertex.first ? !(node.process ?? node.processSync) : node.generate && (at > 0 || inputs.length > 0),
    );
    if (misplaced) throw invalid(`Only a source can generate items, and ${misplaced.label} is fed by another`);

    const ignoredTensors = [...(engine.ignoredTensors ?? []), ...(first.ignoredTensors ?? [])];
    const takes = {
      ...first,
      // What it describes is what it takes at first, and not what comes back.
      inputs: vertex.first ? undefined : (engine.inputs ?? first.inputs),
      needVerify: engine.needVerify ?? first.needVerify,
      ignoredTensors,
    };
    this.#gives = {
      ...last,
      outputs: engine.outputs ?? last.outputs,
      ignoredTensors: [...(engine.ignoredTensors ?? []), ...(last.ignoredTensors ?? [])],
    };
    this.#portCount = Math.max(0, ...inputs.map(({ toPort }) => toPort)) + 1;
    this.#hasOutputPorts = hasPorts((vertex.first ?? vertex).outputs, "fromPort");
    const givers = Array.from({ length: this.#portCount }, (_, port) => {
      const edges = inputs.filter(({ toPort }) => toPort === port);
      return edges.length === 1 ? (engines.get(edges[0].from) as Engine).#giverAt(edges[0]) : undefined;
    });
    // Several can share the only port. Each must suit it, though which has sent an item is known only then.
    if (this.#portCount === 1 && inputs.length > 1)
      for (const edge of inputs) wire([(engines.get(edge.from) as Engine).#giverAt(edge)], takes);
    this.#wirings = steps.map((step, at) => (at === 0 ? wire(givers, takes) : wire([steps[at - 1]], step)));
  }

  /** Gives what leaves by each edge, or for a destination its one result. */
  share(result: unknown): unknown[] {
    const { outputs, first } = this.vertex;
    if (outputs.length === 0) return [result];
    for (const { fromPort, to } of first && Array.isArray(result) ? first.outputs : []) {
      if ((result as unknown[])[fromPort] !== undefined && !outputs.some((edge) => edge.fromPort === fromPort))
        throw invalid(
          `Engine ${show(this.name)} sent an item by port ${fromPort} to ${show(to.name)}, from where it has come back`,
        );
    }
    return outputs.map((edge) => this.#valueAt(edge, result));
  }

  #valueAt({ fromPort }: Edge, result: unknown): unknown {
    if (!this.#hasOutputPorts || result === undefined) return result;
    const { outputs } = this.#gives;
    if (outputs?.[fromPort]) return pickTensor(result, outputs, fromPort);
    if (Array.isArray(result)) return result[fromPort];
    throw invalid(
      `Engine ${show(this.name)} has several output ports, so it must return an array; got ${show(result)}`,
    );
  }

  /** `arrived` is by edge. The result is a promise unless every step answers at once. */
  work(arrived: readonly unknown[], call: NodeCall): unknown {
    const { inputs } = this.vertex;
    // A source is run even with no input.
    if (inputs.length === 0)
      return this.#from(1, this.generates ? arrived[0] : this.#call(0, this.#wirings[0](arrived), call), call);
    const values = new Array(this.#portCount).fill(undefined);
    for (const [at, { toPort, from }] of inputs.entries()) {
      if (arrived[at] === undefined) continue;
      if (values[toPort] !== undefined)
        throw invalid(
          `Port ${toPort} of engine ${show(this.name)} got a second value for one item, from ${show(from.name)}; give each its own port`,
        );
      values[toPort] = arrived[at];
    }
    const input = this.#wirings[0](values);
    return input === undefined ? undefined : this.#from(1, this.#call(0, input, call), call);
  }

  #from(at: number, value: unknown, call: NodeCall): unknown {
    if (at === this.steps.length || value === undefined) return value;
    if (isThenable(value)) return value.then((settled) => this.#from(at, settled, call));
    return this.#from(at + 1, this.#call(at, this.#wirings[at]([value]), call), call);
  }

  #call(at: number, input: unknown, call: NodeCall): unknown {
    return this.steps[at].call(input, call);
  }

  #giverAt({ fromPort, to }: Edge): Party {
    const { outputs } = this.#gives;
    if (!this.#hasOutputPorts || !outputs?.length) return this.#gives;
    if (outputs[fromPort]) return { ...this.#gives, outputs: [outputs[fromPort]] };
    throw invalid(
      `Engine ${show(this.name)} has ${outputs.length} outputs, so it has no port ${fromPort} for ${show(to.name)}`,
    );
  }
}
