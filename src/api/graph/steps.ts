// Finds or creates the nodes that an engine runs.

import { path } from "../../base/builtins.ts";
import { about, invalid, show } from "../../base/error.ts";
import type { Accelerator } from "../backends/descriptor.ts";
import { checkSpelling } from "../descriptions/items.ts";
import type { TensorContract } from "../descriptions/operation.ts";
import { PATH_ITEMS } from "../descriptions/serving-items.ts";
import { MANAGER_NODE, modelsOf } from "../factory/manager-node.ts";
import type { EngineNode, NodeCall, NodeSetup } from "../factory/node.ts";
import { algorithms, nodes } from "../factory/operations.ts";
import { fleetOf } from "../manager/manager.ts";
import type { DownloadOptions } from "../model/progress.ts";
import type { EngineDescription, EngineOperation } from "./description.ts";
import type { Party } from "./matching.ts";
import { NodeKeeper } from "./node-keeper.ts";
import { servingOf } from "./serving.ts";

/** A node in its place in an engine. */
export interface Step extends Party {
  readonly keeper: NodeKeeper;
  /** A promise, unless the node answers at once. */
  readonly call: (input: unknown, call: NodeCall) => unknown;
  /** How many calls at once keep it busy. */
  readonly concurrency: number;
  /** Whether the engine's instances went into making it, and so do not limit its calls. */
  readonly isSized: boolean;
}

export interface StepOptions extends DownloadOptions {
  readonly nodes?: Readonly<Record<string, EngineNode>>;
  readonly folder?: string;
  readonly accelerator?: Accelerator;
}

const PASS_ON: EngineNode = { process: (input) => input };

function withinFolder(
  { config, models }: Pick<EngineOperation, "config" | "models">,
  folder: string | undefined,
): NodeSetup {
  if (!folder) return { config, models };
  const resolve = <T>(file: T): T => {
    if (Array.isArray(file)) return file.map(resolve) as T;
    return typeof file === "string" && file && !file.includes("://") ? (path().resolve(folder, file) as T) : file;
  };
  return {
    config: {
      items: config?.items?.map((item) =>
        PATH_ITEMS.includes(item.name) ? { ...item, value: resolve(item.value) } : item,
      ),
    },
    models: models?.map((model) => ({ ...model, path: resolve(model.path), subPath: resolve(model.subPath) })),
  };
}

export class StepMaker {
  /** One for each node, however many engines share it. */
  readonly keepers = new Map<EngineNode, NodeKeeper>();
  readonly #options: StepOptions;

  constructor(options: StepOptions) {
    this.#options = options;
  }

  /** `name` is the engine's in its graph. */
  async make(engine: EngineDescription, name: string): Promise<Step[]> {
    const { node, operations = [], config, models } = engine;
    const label = `engine ${show(name)}`;
    try {
      if (typeof node === "object") return [this.#stepOf(node, engine, label, false)];
      const steps: Step[] = [];
      for (const operation of operations)
        steps.push(await this.#create(operation, engine, `${show(operation.name)} in ${label}`));
      if (steps.length > 0) return steps;
      const chosen = (node as string | undefined) ?? this.#usualNode(engine);
      return [
        chosen
          ? await this.#create({ name: chosen, config, models }, engine, label)
          : this.#stepOf(PASS_ON, engine, label, false),
      ];
    } catch (error) {
      throw about(`Engine ${show(name)}`, error);
    }
  }

  /** Gives undefined for a source or a destination that only passes items on. */
  #usualNode(engine: EngineDescription): string | undefined {
    const { name, type } = engine;
    if (this.#given(name) || nodes.has(name)) return name;
    if (modelsOf(engine).length > 0) return MANAGER_NODE;
    if (algorithms.has(name)) return name;
    checkSpelling(engine.config?.items, ["model_path"], "item", 2);
    return type === "source" || type === "destination" ? undefined : name;
  }

  #given(name: string): EngineNode | undefined {
    const { nodes: given = {} } = this.#options;
    return Object.hasOwn(given, name) ? given[name] : undefined;
  }

  async #create(operation: EngineOperation, engine: EngineDescription, label: string): Promise<Step> {
    const { name, config } = operation;
    const { instances, side, soNames } = engine;
    const given = this.#given(name);
    if (given) return this.#stepOf(given, engine, label, false);
    if (nodes.has(name)) {
      const accelerator = side === "host" ? "cpu" : side && this.#options.accelerator;
      const contract = nodes.describe(name);
      const node = await nodes.create(name, {
        ...withinFolder(operation, this.#options.folder),
        instances,
        side,
        accelerator,
        signal: this.#options.signal,
        onProgress: this.#options.onProgress,
      });
      return this.#stepOf(node, engine, label, true, contract);
    }
    if (algorithms.has(name) && operation.models?.length)
      throw invalid(`${show(name)} is an algorithm, which takes no models`);
    if (algorithms.has(name))
      return this.#stepOf(
        { process: algorithms.create(name, { config }) },
        engine,
        label,
        false,
        algorithms.describe(name),
      );
    const libraries = soNames?.length ? " Its so_name is never loaded." : "";
    throw invalid(
      `there is no node or algorithm ${show(name)}.${libraries} Register one, or give it in the option nodes`,
    );
  }

  #stepOf(
    node: EngineNode,
    { model }: EngineDescription,
    label: string,
    isOwned: boolean,
    described: TensorContract = {},
  ): Step {
    const keeper = this.keepers.get(node) ?? new NodeKeeper(node, label, isOwned);
    this.keepers.set(node, keeper);
    keeper.checkValid();
    const fleet = fleetOf(node);
    const { contract = {}, concurrency = 1, call = keeper.call.bind(keeper) } = fleet ? servingOf(fleet, model) : {};
    const { inputs, outputs, needVerify, ignoredTensors } = { ...contract, ...described };
    return { keeper, label, inputs, outputs, needVerify, ignoredTensors, call, concurrency, isSized: isOwned };
  }
}
