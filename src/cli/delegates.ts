import { ownFile } from "../api/install/bundle.ts";
import type { Delegation } from "../api/interpreter/info.ts";
import { runTask } from "../base/task.ts";
import { NNRT_DELEGATE } from "../ffi/compile.ts";
import { type Command, printable, table } from "./command.ts";
import { platformFlag } from "./install.ts";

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

export const delegateLibrary: Command = {
  summary: "Print the path of the NNRt delegate's library, for other TFLite programs",
  operands: [],
  flags: { platform: { value: "NAME", help: "for a device: linux-arm64-musl or linux-arm-musl on OpenHarmony" } },
  async run(_, flags) {
    const library = await runTask(ownFile(NNRT_DELEGATE, platformFlag(flags)));
    return { text: library, json: { library } };
  },
};
