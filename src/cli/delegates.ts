// What a delegate took of a model, as text.
import type { Delegation } from "../api/delegates/delegation.ts";
import { printable, table } from "./command.ts";

type Node = NonNullable<Delegation["nodes"]>[number];

export function describeNode({ subgraph, index, operator, partition, reason }: Node): string[] {
  return [
    `node ${subgraph ? `${subgraph}:` : ""}${index}`,
    operator,
    reason ? `stays: ${reason}` : `partition ${partition}`,
  ];
}

export function summariseDelegate({ name, unavailable, device, nodes }: Delegation): string {
  if (!nodes) return `delegate ${name}${unavailable ? " is left out" : ""}`;
  const taken = nodes.filter(({ reason }) => !reason);
  const partitions = new Set(taken.map(({ subgraph, partition }) => `${subgraph} ${partition}`)).size;
  return `delegate ${name} on ${device}: ${taken.length} of ${nodes.length} nodes, in ${partitions} partition${partitions === 1 ? "" : "s"}`;
}

export function describeDelegate(delegation: Delegation): string {
  return `${printable(summariseDelegate(delegation))}\n${table(delegation.nodes?.map(describeNode) ?? [], "  ")}`.trimEnd();
}
