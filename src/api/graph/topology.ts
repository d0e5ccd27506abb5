// Which engine feeds which.
import { invalid, show, showAll, TenonError } from "../../base/error.ts";
import type { Connection, EngineDescription, EngineKey, GraphDescription } from "./description.ts";
import { addEdge, unrollReturns } from "./returns.ts";

const MOST_ENGINES = 1024;

export interface Vertex {
  readonly engine: EngineDescription;
  /** Its name, with its id or place if another has the same. */
  readonly name: string;
  readonly inputs: Edge[];
  readonly outputs: Edge[];
  /** An engine to which items return has a vertex for each time that they come to it. They come by this port. */
  port?: number;
  /** A vertex to which items return has the engine's first one here. */
  readonly first?: Vertex;
}

export interface Edge {
  readonly from: Vertex;
  readonly to: Vertex;
  readonly fromPort: number;
  readonly toPort: number;
  /** Whether the description gave `toPort`. */
  readonly hasNamedPort: boolean;
}

function checkCount(count: number): void {
  if (count > MOST_ENGINES)
    throw new TenonError("LIMIT_EXCEEDED", `A graph has at most ${MOST_ENGINES} engines, got ${count}`);
}

function verticesOf(engines: readonly EngineDescription[]): Vertex[] {
  checkCount(engines.length);
  return engines.map((engine, at) => {
    const twin = engines.find((other, index) => index < at && other.id !== undefined && other.id === engine.id);
    if (twin) throw invalid(`Engines ${show(twin.name)} and ${show(engine.name)} both have the id ${engine.id}`);
    const isRepeated = engines.some((other, index) => index !== at && other.name === engine.name);
    return { engine, name: isRepeated ? `${engine.name}#${engine.id ?? at}` : engine.name, inputs: [], outputs: [] };
  });
}

/** `what` says where the key was given. */
export function findVertex(vertices: readonly Vertex[], key: EngineKey, what: string): Vertex {
  const found = vertices.find(({ engine, name }) => (typeof key === "number" ? engine.id : name) === key);
  if (found) return found;
  const known = vertices.map(({ engine, name }) => (typeof key === "number" ? (engine.id ?? name) : name));
  throw invalid(`${what} names the engine ${show(key)}, and the graph has ${showAll(known)}`);
}

function connect(from: Vertex, to: Vertex, { fromPort = 0, toPort }: Partial<Connection> = {}): void {
  const next = Math.max(-1, ...to.inputs.map((edge) => edge.toPort)) + 1;
  const isSame = (edge: Edge) =>
    edge.from === from && edge.fromPort === fromPort && (toPort ?? edge.toPort) === edge.toPort;
  if (to.inputs.some(isSame)) throw invalid(`Engine ${show(from.name)} is connected to ${show(to.name)} twice`);
  addEdge({ from, to, fromPort, toPort: toPort ?? next, hasNamedPort: toPort !== undefined });
}

function connectAll(vertices: readonly Vertex[], connections: GraphDescription["connections"]): void {
  if (!connections && vertices.every(({ engine }) => !engine.next)) {
    for (let at = 1; at < vertices.length; at++) connect(vertices[at - 1], vertices[at]);
    return;
  }
  for (const connection of connections ?? []) {
    const [from, to] = [connection.from, connection.to].map((key) => findVertex(vertices, key, "A connection"));
    connect(from, to, connection);
  }
  for (const from of vertices) {
    for (const key of [from.engine.next ?? []].flat())
      connect(from, findVertex(vertices, key, `Engine ${show(from.name)}`));
  }
}

/** Each of `stuck` is fed by another of them. */
function cycleAmong(stuck: ReadonlySet<Vertex>): TenonError {
  const trail: Vertex[] = [];
  let [vertex] = stuck;
  for (; !trail.includes(vertex); vertex = (vertex.inputs.find(({ from }) => stuck.has(from)) as Edge).from)
    trail.push(vertex);
  const cycle = [...trail.slice(trail.indexOf(vertex)), vertex].reverse();
  return invalid(`The engines form a cycle: ${cycle.map(({ name }) => show(name)).join(" → ")}`);
}

/** It leaves out those that are in a cycle, or come after one. */
function sorted(vertices: readonly Vertex[]): Vertex[] {
  const rest = new Set(vertices);
  const order: Vertex[] = [];
  while (rest.size > 0) {
    const free = [...rest].filter(({ inputs }) => inputs.every(({ from }) => !rest.has(from)));
    if (free.length === 0) break;
    for (const vertex of free) rest.delete(vertex);
    order.push(...free);
  }
  return order;
}

function checkTypes(vertices: readonly Vertex[]): void {
  for (const { engine, name, inputs, outputs, first } of vertices) {
    if (engine.type === "source" && !first && inputs.length > 0)
      throw invalid(`Engine ${show(name)} is a source, but ${show(inputs[0].from.name)} feeds it`);
    if (engine.type === "destination" && outputs.length > 0)
      throw invalid(`Engine ${show(name)} is a destination, but it feeds ${show(outputs[0].to.name)}`);
  }
  const unfed = vertices.find(({ engine, inputs }) => engine.type !== "source" && inputs.length === 0);
  if (unfed && vertices.some(({ engine }) => engine.type === "source"))
    throw invalid(`Engine ${show(unfed.name)} is not a source, and nothing feeds it`);
}

/** Each comes after all that feed it. */
export function topologyOf({ engines, connections }: GraphDescription): Vertex[] {
  const vertices = verticesOf(engines);
  connectAll(vertices, connections);
  let order = sorted(vertices);
  if (order.length < vertices.length) {
    unrollReturns(vertices, checkCount);
    order = sorted(vertices);
  }
  if (order.length < vertices.length) throw cycleAmong(new Set(vertices.filter((vertex) => !order.includes(vertex))));
  checkTypes(vertices);
  return order;
}

export function hasPorts(edges: readonly Edge[], side: "fromPort" | "toPort"): boolean {
  return edges.some((edge) => edge[side] > 0);
}
