// The registries of nodes and of algorithms.
import { arrayOf, between, checkFields, oneOf } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { ACCELERATORS } from "../backends/descriptor.ts";
import { checkNodeConfig, checkSpelling, type NodeConfig } from "../descriptions/items.ts";
import { checkModelDescription, MOST_INSTANCES } from "../descriptions/model.ts";
import {
  type AlgorithmDescription,
  checkAlgorithmDescription,
  checkNodeDescription,
  type NodeDescription,
  type OperationDescription,
} from "../descriptions/operation.ts";
import { DOWNLOAD_CHECKS } from "../model/progress.ts";
import { createManager, MANAGER_NODE } from "./manager-node.ts";
import {
  checkNode,
  type EngineNode,
  type ItemValue,
  isGenerator,
  type NodeCall,
  type NodeFunction,
  type NodeSetup,
} from "./node.ts";
import { Registry } from "./registry.ts";

/** Creates a node, and loads whatever it needs. */
export type NodeCreator = (setup: NodeSetup) => EngineNode | NodeFunction | Promise<EngineNode | NodeFunction>;

/** A step with no state. Outside a graph, `call` has only what its caller gives. */
export type Algorithm = (input: ItemValue, call: Partial<NodeCall> & { readonly config: NodeConfig }) => unknown;

function joinConfigs(defaults: NodeConfig | undefined, given: NodeConfig | undefined): NodeConfig {
  const own = given?.items ?? [];
  checkSpelling(own, defaults?.items?.map(({ name }) => name) ?? [], "item");
  return { items: [...(defaults?.items ?? []).filter(({ name }) => !own.some((item) => item.name === name)), ...own] };
}

function completed<T extends AlgorithmDescription>(
  registered: T,
  asked: string | T,
  check: (value: unknown, what: string) => T,
): T {
  if (typeof asked === "string") return registered;
  const given = check(asked, "The description");
  return { ...registered, ...given, config: joinConfigs(registered.config, given.config) };
}

/**
 * The registry of nodes, which are steps that have state. "ModelManager" is registered from the start.
 *
 * @example
 * ```ts
 * import { nodes } from "tenon/graph";
 *
 * nodes.register("counter", () => {
 *   let count = 0;
 *   return { process: () => ++count };
 * });
 * const counter = await nodes.create("counter");
 * ```
 */
export const nodes: Registry<NodeDescription, NodeCreator, NodeSetup, Promise<EngineNode>> = new Registry({
  noun: "node",
  key: "name",
  check: checkNodeDescription,
  async make(create, registered, asked, options) {
    const { name, config, models = [] } = completed(registered, asked, checkNodeDescription);
    const setup = checkFields<NodeSetup>(options, "The setup", {
      config: checkNodeConfig,
      models: arrayOf(checkModelDescription),
      instances: between(1, MOST_INSTANCES),
      side: oneOf(["host", "device"]),
      accelerator: oneOf(ACCELERATORS),
      ...DOWNLOAD_CHECKS,
    });
    const node = await create({
      ...setup,
      config: joinConfigs(config, setup.config),
      models: setup.models?.length ? setup.models : models,
    });
    return checkNode(node, `The node ${show(name)}`);
  },
});

/**
 * The registry of algorithms, which are functions with no state. `create` gives one with its config filled in.
 *
 * @example
 * ```ts
 * import { algorithms } from "tenon/graph";
 *
 * algorithms.register("double", (x) => 2 * x);
 * algorithms.create("double")(21); // 42
 * ```
 */
export const algorithms: Registry<
  AlgorithmDescription,
  Algorithm,
  { config?: NodeConfig },
  (input: ItemValue, call?: Partial<NodeCall>) => unknown
> = new Registry({
  noun: "algorithm",
  key: "name",
  check: checkAlgorithmDescription,
  make(algorithm, registered, asked, options) {
    if (isGenerator(algorithm))
      throw invalid(
        `The algorithm ${show(registered.name)} is a generator; register it as a node, which can be a source`,
      );
    const given = checkFields<{ config?: NodeConfig }>(options, "The setup", { config: checkNodeConfig });
    const config = joinConfigs(completed(registered, asked, checkAlgorithmDescription).config, given.config);
    return (input, call) => algorithm(input, { ...call, config });
  },
});

/**
 * Lists every registered node and algorithm.
 *
 * @example
 * ```ts
 * import { listOperations } from "tenon/graph";
 *
 * for (const each of listOperations()) console.log(each.type === "node" ? each.node.name : each.algorithm.name);
 * ```
 */
export function listOperations(): OperationDescription[] {
  return [
    ...nodes.list().map((node) => ({ type: "node" as const, node })),
    ...algorithms.list().map((algorithm) => ({ type: "algorithm" as const, algorithm })),
  ];
}

nodes.register(
  { name: MANAGER_NODE, description: "Runs the engine's models", preallocatesOutputs: true },
  createManager,
);
