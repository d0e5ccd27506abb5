// The two trees of names and values: a config's items, and a tensor's parameters.
import { arrayOf, type Check, checkFields, checkString, checkText, required } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { nearestName } from "../../base/spelling.ts";

const DEEPEST_NESTING = 16;

/** One setting. Its value is ignored if it has sub-items. */
export interface ConfigItem {
  readonly name: string;
  /** Once checked, always text. */
  readonly value?: string | number | boolean;
  readonly subItems?: readonly ConfigItem[];
}

/** The settings of a node or an algorithm, whose names are that node's own. */
export interface NodeConfig {
  readonly items?: readonly ConfigItem[];
}

/** One property of a tensor. */
export interface TensorParameter {
  readonly name: string;
  readonly type?: string;
  /** Once checked, always text. */
  readonly value?: string | number | boolean;
  readonly description?: string;
  readonly subParameters?: readonly TensorParameter[];
}

function asText(value: unknown, what: string): string {
  return typeof value === "number" || typeof value === "boolean" ? String(value) : checkString(value, what);
}

function treeOf<T extends { name: string }>(branches: string, others: object, depth = 0): Check<T[]> {
  return arrayOf((value, what) => {
    if (depth === DEEPEST_NESTING)
      throw new TenonError("LIMIT_EXCEEDED", `${what} is nested more than ${DEEPEST_NESTING} deep`);
    const checks = { name: checkText, value: asText, ...others, [branches]: treeOf(branches, others, depth + 1) };
    const entry = checkFields<T>(value, what, checks as never);
    required(entry.name, `${what}.name`);
    return entry;
  });
}

export const checkItems: Check<ConfigItem[]> = treeOf("subItems", {});
export const checkParameters: Check<TensorParameter[]> = treeOf("subParameters", {
  type: checkString,
  description: checkString,
});

export function checkNodeConfig(value: unknown, what: string): NodeConfig {
  return checkFields<NodeConfig>(value, what, { items: checkItems });
}

/** The last of that name counts, and an empty value is none. */
export function textOf(
  entries: readonly (ConfigItem | TensorParameter)[] | undefined,
  name: string,
): string | undefined {
  return (entries?.findLast((entry) => entry.name === name)?.value as string | undefined) || undefined;
}

/** Names such as mean_r and mean_g, or path and path2, are two of a series. */
const seriesOf = (name: string): string => name.replace(/_?\d+$|_[a-z]$|(?<=[a-z])[A-Z]$/, "");
/** A shorter name is one slip away from too many words. */
const LETTERS_FOR_A_SLIP = 4;

/** Throws if an entry's name is not known, and is within `mostSlips` of one that is. Any other may be its reader's own. */
export function checkSpelling(
  entries: readonly { readonly name: string }[] | undefined,
  known: readonly string[],
  noun: string,
  mostSlips = 1,
): void {
  for (const { name } of entries ?? []) {
    if (known.includes(name)) continue;
    const meant = nearestName(name, known, Math.min(mostSlips, name.length / LETTERS_FOR_A_SLIP));
    if (meant && seriesOf(meant) !== seriesOf(name))
      throw invalid(`There is no ${noun} ${show(name)}; did you mean ${show(meant)}?`);
  }
}

/** Options that stay text although they can look like numbers. */
const TEXT_OPTIONS = ["key", "subKey", "version"];

export const optionNamed = (item: string): string => item.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());

function optionOf({ name, value = "", subItems }: ConfigItem): [name: string, value: unknown] {
  const option = optionNamed(name);
  if (subItems?.length) return [option, Object.fromEntries(subItems.map(optionOf))];
  try {
    return [option, TEXT_OPTIONS.includes(option) ? value : JSON.parse(value as string)];
  } catch {
    return [option, value];
  }
}

/** The options that items name. A value is JSON, or else text; other items are for their node to read. */
export function optionsFromItems(items: readonly ConfigItem[] = [], known: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(items.map(optionOf).filter(([name, value]) => known.includes(name) && value !== ""));
}
