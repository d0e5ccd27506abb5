// An engine can send an item away and get the result back at another port, as Atlas's host engines do. Each such port
// becomes a vertex of its own with the same node, so that the flow sees no cycle.
import type { Edge, Vertex } from "./topology.ts";

/** Gives the edges that an item can cross from `start` on, until it comes to `end`. */
function edgesFrom(start: readonly Edge[], end: Vertex): Set<Edge> {
  const edges = new Set(start);
  const passed = new Set([end]);
  for (const { to } of edges) {
    if (passed.has(to)) continue;
    passed.add(to);
    for (const next of to.outputs) edges.add(next);
  }
  return edges;
}

const portsOf = (edges: readonly Edge[]): number[] =>
  [...new Set(edges.map(({ toPort }) => toPort))].sort((a, b) => a - b);

interface RoundTrip {
  readonly vertex: Vertex;
  /** These edges bring the items back. */
  readonly returns: readonly Edge[];
  /** An item can come to these on its way. */
  readonly reached: ReadonlySet<Vertex>;
}

/** Items must enter by a port to which none comes back. Those from outside the graph enter by port 0. */
function roundTripOf(vertex: Vertex): RoundTrip | undefined {
  const { inputs, outputs } = vertex;
  if (!inputs.some(({ hasNamedPort, toPort }) => hasNamedPort && toPort > 0)) return undefined;
  const onward = edgesFrom(outputs, vertex);
  const returns = inputs.filter((edge) => onward.has(edge));
  const entries = portsOf(inputs.filter((edge) => !onward.has(edge)));
  if (entries.length === 0) entries.push(0);
  if (returns.length === 0 || returns.some(({ hasNamedPort, toPort }) => !hasNamedPort || entries.includes(toPort)))
    return undefined;
  return { vertex, returns, reached: new Set([...onward].map(({ to }) => to)) };
}

function removeEdge(edge: Edge): void {
  for (const edges of [edge.from.outputs, edge.to.inputs]) edges.splice(edges.indexOf(edge), 1);
}

export function addEdge(edge: Edge): void {
  edge.from.outputs.push(edge);
  edge.to.inputs.push(edge);
}

/** Gives the new vertices. Each can send by the output ports that lead to no port that the item has been to. */
function split({ vertex, returns }: RoundTrip): Vertex[] {
  const leadsTo = new Map<number, number>();
  for (const edge of vertex.outputs) {
    const ports = [...edgesFrom([edge], vertex)].filter(({ to }) => to === vertex).map(({ toPort }) => toPort);
    leadsTo.set(edge.fromPort, Math.min(leadsTo.get(edge.fromPort) ?? Number.POSITIVE_INFINITY, ...ports));
  }
  const visits = portsOf(returns).map(
    (port): Vertex => ({ ...vertex, name: `${vertex.name}:${port}`, inputs: [], outputs: [], port, first: vertex }),
  );
  for (const edge of returns) {
    removeEdge(edge);
    addEdge({ ...edge, to: visits.find(({ port }) => port === edge.toPort) as Vertex, toPort: 0 });
  }
  for (const from of visits) {
    for (const edge of vertex.outputs)
      if ((leadsTo.get(edge.fromPort) as number) > (from.port as number)) addEdge({ ...edge, from });
  }
  const entries = portsOf(vertex.inputs);
  vertex.port = entries[0] ?? 0;
  for (const edge of entries.length === 1 ? [...vertex.inputs] : []) {
    removeEdge(edge);
    addEdge({ ...edge, toPort: 0 });
  }
  return visits;
}

/** Where several engines of one loop could be its sender, it is left as a cycle, unless one of them is a source. */
function findRoundTrip(vertices: readonly Vertex[]): RoundTrip | undefined {
  const trips = vertices.flatMap((vertex) => (vertex.port === undefined && roundTripOf(vertex)) || []);
  const isRival = (a: RoundTrip, b: RoundTrip) => a !== b && a.reached.has(b.vertex) && b.reached.has(a.vertex);
  return trips.find((trip) => trip.vertex.engine.type === "source" || !trips.some((other) => isRival(trip, other)));
}

/** Adds a vertex for each port to which items return. A true cycle is left as it is. */
export function unrollReturns(vertices: Vertex[], checkCount: (count: number) => void): void {
  for (let trip = findRoundTrip(vertices); trip; trip = findRoundTrip(vertices)) {
    checkCount(vertices.length + portsOf(trip.returns).length);
    vertices.push(...split(trip));
  }
}
