// Moves items through the engines. Every item crosses every edge, in order, even once it has failed or been
// dropped; so a join only ever looks at the heads of its queues, and bounded queues cannot deadlock.
import type { NodeCall } from "../factory/node.ts";
import { type Engine, isThenable } from "./engine.ts";
import type { Item } from "./item.ts";
import type { Edge } from "./topology.ts";

interface Token {
  readonly item: Item;
  readonly value: unknown;
  readonly isEmpty: boolean;
}

/** An item that an engine has taken. It keeps its place until the results can be passed on. */
interface Slot {
  readonly item: Item;
  /** By edge, or for a destination its one result; undefined until it is done. */
  results: readonly unknown[] | undefined;
}

interface Station {
  readonly engine: Engine;
  readonly queues: readonly Token[][];
  readonly targets: readonly { readonly queue: Token[]; readonly size: number }[];
  readonly slots: Slot[];
  /** It counts the calls that are under way. The stations of an engine to which items return have one between them. */
  readonly crew: { calls: number };
}

interface Arrival {
  readonly item: Item;
  readonly value: unknown;
  readonly onAdmitted: (() => void) | undefined;
}

export class Flow {
  /** The most items that can be inside at once. */
  readonly capacity: number;
  /** The stations take their turns in this order. */
  readonly #stations: readonly Station[];
  readonly #sources: readonly Station[];
  readonly #destinations: readonly string[];
  /** These arrivals wait for room in the sources' queues. */
  readonly #line: Arrival[] = [];
  #inside = 0;
  #isAdvancing = false;
  #onEmpty: (() => void)[] = [];

  /** Each engine comes after all that feed it. */
  constructor(engines: readonly Engine[]) {
    const targets = new Map<Edge, Station["targets"][number]>();
    for (const { vertex, queueSize } of engines) {
      for (const edge of vertex.inputs) targets.set(edge, { queue: [], size: queueSize });
    }
    const targetOf = (edge: Edge) => targets.get(edge) as Station["targets"][number];
    const crews = new Map(engines.map(({ vertex }) => [vertex, { calls: 0 }]));
    const stations = engines.map((engine): Station => {
      const { inputs, outputs, first = engine.vertex } = engine.vertex;
      const queues = inputs.length === 0 ? [[]] : inputs.map((edge) => targetOf(edge).queue);
      return { engine, queues, targets: outputs.map(targetOf), slots: [], crew: crews.get(first) as Station["crew"] };
    });
    this.#sources = stations.filter(({ engine }) => engine.vertex.inputs.length === 0);
    this.#destinations = stations.filter((station) => station.targets.length === 0).map(({ engine }) => engine.name);
    // Among equals the later engine goes first, which finishes items before it starts more.
    this.#stations = stations.toReversed().sort((a, b) => b.engine.priority - a.engine.priority);
    this.capacity = engines.reduce((total, { queueSize, width }) => total + queueSize + width, 0);
  }

  get waiting(): number {
    return this.#line.length;
  }

  add(item: Item, value: unknown, onAdmitted?: () => void): void {
    this.#inside++;
    const arrival = { item, value, onAdmitted };
    this.#line.push(arrival);
    this.#advance();
    if (this.#line.at(-1) === arrival) item.result.then(() => this.#withdraw(arrival));
  }

  /** One that has timed out or was aborted gives up its place in the line. */
  #withdraw(arrival: Arrival): void {
    const at = this.#line.indexOf(arrival);
    if (at < 0) return;
    this.#line.splice(at, 1);
    this.#inside--;
    arrival.onAdmitted?.();
    this.#advance();
  }

  /** Resolves once every item has left, and so no node is working. */
  drained(): Promise<void> {
    return this.#inside === 0 ? Promise.resolve() : new Promise((resolve) => this.#onEmpty.push(resolve));
  }

  #advance(): void {
    // A node can give the graph an item, which the loop below then finds.
    if (this.#isAdvancing) return;
    this.#isAdvancing = true;
    for (let hasMoved = true; hasMoved; ) {
      hasMoved = this.#admit();
      for (const station of this.#stations) if (this.#passOn(station)) hasMoved = true;
      for (const station of this.#stations) if (this.#start(station)) hasMoved = true;
    }
    this.#isAdvancing = false;
    if (this.#inside === 0) for (const resolve of this.#onEmpty.splice(0)) resolve();
  }

  #admit(): boolean {
    if (this.#line.length === 0 || this.#sources.some(({ engine, queues }) => queues[0].length >= engine.queueSize))
      return false;
    const { item, value, onAdmitted } = this.#line.shift() as Arrival;
    for (const { engine, queues } of this.#sources)
      queues[0].push({ item, value, isEmpty: (item.origin.source ?? engine) !== engine });
    onAdmitted?.();
    return true;
  }

  #start(station: Station): boolean {
    const { engine, queues, slots, crew } = station;
    if (Math.max(slots.length, crew.calls) >= engine.width || queues.some((queue) => queue.length === 0)) return false;
    const tokens = queues.map((queue) => queue.shift() as Token);
    const [{ item }] = tokens;
    const slot: Slot = { item, results: undefined };
    slots.push(slot);
    if (item.isWanted && tokens.some(({ isEmpty }) => !isEmpty)) this.#work(station, slot, tokens);
    else slot.results = [];
    return true;
  }

  #work({ engine, crew }: Station, slot: Slot, tokens: readonly Token[]): void {
    const { item } = slot;
    const { port } = engine.vertex;
    const fail = (error: unknown) => {
      item.fail(error, engine.name);
      slot.results = [];
    };
    const finish = (result: unknown) => {
      slot.results = engine.share(result);
    };
    try {
      const call: NodeCall = {
        context: item.context,
        requestId: item.index,
        priority: engine.priority,
        signal: item.origin.signal,
      };
      const result = engine.work(
        tokens.map(({ value }) => value),
        port === undefined ? call : { ...call, port },
      );
      if (isThenable(result)) {
        crew.calls++;
        Promise.resolve(result)
          .then(finish)
          .catch(fail)
          .then(() => {
            crew.calls--;
            this.#advance();
          });
      } else finish(result);
    } catch (error) {
      fail(error);
    }
  }

  #passOn({ engine, targets, slots }: Station): boolean {
    const results = slots[0]?.results;
    if (!results || targets.some(({ queue, size }) => queue.length >= size)) return false;
    const { item } = slots.shift() as Slot;
    for (const [at, { queue }] of targets.entries())
      queue.push({ item, value: results[at], isEmpty: results[at] === undefined });
    if (targets.length === 0) this.#arrive(item, engine.name, results[0]);
    return true;
  }

  #arrive(item: Item, destination: string, value: unknown): void {
    const names = this.#destinations;
    if (item.values.push([destination, value]) < names.length) return;
    this.#inside--;
    const values = new Map(item.values.splice(0));
    if (item.origin.signal.aborted) item.fail(item.origin.signal.reason);
    else item.succeed(names.length === 1 ? value : Object.fromEntries(names.map((name) => [name, values.get(name)])));
  }
}
