// A ModelManager as a registered node.
import { codeOf, invalid, messageOf } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { optionsFromItems, textOf } from "../descriptions/items.ts";
import type { ModelDescription } from "../descriptions/model.ts";
import { checkServingItems, PATH_ITEMS } from "../descriptions/serving-items.ts";
import { ModelManager } from "../manager/manager.ts";
import type { NodeSetup } from "./node.ts";

export const MANAGER_NODE = "ModelManager";

export function modelsOf({ models, config }: NodeSetup): readonly ModelDescription[] {
  const key = textOf(config?.items, "passcode");
  if (models?.length) return key ? models.map((model) => ({ key, ...model })) : models;
  const path = PATH_ITEMS.map((name) => textOf(config?.items, name)).find(Boolean);
  return path ? [{ name: textOf(config?.items, "model_name") ?? "model", path, key }] : [];
}

export async function createManager(setup: NodeSetup): Promise<ModelManager> {
  const { config: { items } = {}, instances, side, signal, onProgress } = setup;
  const models = modelsOf(setup);
  checkServingItems(items, ["memoryBudget"]);
  if (models.length === 0) throw invalid("A manager needs models, or a config item model_path");
  // The side only gives a default, so what an item names wins.
  const named = optionsFromItems(items, ["accelerator", "instances"]);
  const open = (accelerator: NodeSetup["accelerator"]) =>
    ModelManager.open(models, { items, instances, accelerator, signal, onProgress, ...named });
  if (side !== "device" || setup.accelerator || named.accelerator) return open(setup.accelerator);
  try {
    return await open("npu");
  } catch (error) {
    if (codeOf(error) !== "UNSUPPORTED") throw error;
    writeLog(
      "info",
      `The device's side has no NPU for this engine, so its files decide where they run. ${messageOf(error)}`,
    );
    return open(undefined);
  }
}
