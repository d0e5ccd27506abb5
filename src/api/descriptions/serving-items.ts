// The names of the items that a manager takes. An Atlas config's names are free, so a strange one is no error.
import { show } from "../../base/error.ts";
import { writeLog } from "../../base/log.ts";
import { type ConfigItem, checkSpelling, optionNamed } from "./items.ts";
import { servingOptions } from "./model.ts";

/** Atlas's samples give a model's path under either name. */
export const PATH_ITEMS: readonly string[] = ["model_path", "model"];
/** An engine makes its model's description of these. */
const MODEL_ITEMS = [...PATH_ITEMS, "model_name", "passcode"];
/** Atlas's samples have these for their own code. They have no effect. */
const SAMPLES_ITEMS = ["batch_size", "init_config", "dvpp_parapath", "label_path", "mode"];

const itemNamed = (option: string): string => option.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Throws if an item's name is misspelt. It gives those that are unknown and like no other. */
export function checkServingItems(items: readonly ConfigItem[] = [], more: readonly string[] = []): ConfigItem[] {
  const options = [...servingOptions(), ...more];
  const others = items.filter(
    ({ name }) => !options.includes(optionNamed(name)) && !MODEL_ITEMS.includes(name) && !SAMPLES_ITEMS.includes(name),
  );
  checkSpelling(others, [...options.map(itemNamed), ...MODEL_ITEMS], "item", 2);
  return others;
}

export function warnOfUnused(items: readonly ConfigItem[]): void {
  for (const { name } of items) writeLog("warning", `A manager has no item ${show(name)}, so that has no effect`);
}
