// The command line of OpenHarmony's label_classify, which is getopt's for its own flags and TFLite's for the delegate's.
import { parseArgs } from "node:util";
import type { NnrtDelegateOptions } from "../../api/backends/nnrt/delegate.ts";
import { type Config, IMPLEMENTATIONS } from "../../api/interpreter/config.ts";
import { choiceFlag, type Flag, table, UsageError } from "../command.ts";

const FLAGS = {
  help: { short: "h", help: "show this" },
  tflite_model: { short: "m", value: "FILE", help: "the model (./mbv2.tflite)" },
  image: { short: "i", value: "FILE", help: "a BMP, PNG or JPEG (./grace_hopper.bmp)" },
  labels: { short: "l", value: "FILE", help: "one label a line (./labels.txt)" },
  use_nnrt: { short: "a", value: "0|1", help: "run on NNRt (0)" },
  count: { short: "c", value: "N", help: "how many runs to time (1)" },
  warmup_nums: { short: "w", value: "N", help: "how many runs to make before those (0)" },
  num_results: { short: "n", value: "N", help: "the most classes to show (5)" },
  input_mean: { short: "b", value: "X", help: "subtracted from each pixel (127.5)" },
  input_std: { short: "s", value: "X", help: "what it is then divided by (127.5)" },
  input_shape: { short: "p", value: "NAME:D,D,…", help: "resize an input; join several with ;" },
  print_result: { short: "z", value: "0|1", help: "print each output's first 1000 values on stdout (0)" },
  verbose: { short: "v", value: "0|1", help: "list the tensors, and where each node runs (0)" },
  device: { value: "NAME", help: "cpu, gpu, apu, nnrt-reference (any), or a device's name" },
  performance: { value: "MODE", help: "low, medium, high, extreme or default" },
  priority: { value: "LEVEL", help: "low, medium, high or default" },
  max_delegate_num: { value: "N", help: "the most partitions; 0 or less is no limit (-1)" },
  enable_fp16: { help: "let the device compute in float16" },
  allow_dynamic_dimensions: { help: "compile once for the dimensions that the model leaves open" },
  cache_dir: { value: "FOLDER", help: "where compiled partitions are kept" },
  model_token: { value: "TEXT", help: "starts their names there" },
  implementation: { value: "WHERE", help: "local keeps the model in this process" },
} satisfies Record<string, Flag>;

type Name = keyof typeof FLAGS;
type Given = Partial<Record<Name, string>>;
const ENTRIES = Object.entries(FLAGS) as [Name, Flag][];
const MOST = 2 ** 31 - 1;

export interface Settings {
  readonly model: string;
  readonly image: string;
  readonly labels: string;
  readonly count: number;
  readonly warmUps: number;
  readonly results: number;
  /** These are undefined if the command line leaves them out. */
  readonly mean: number | undefined;
  readonly std: number | undefined;
  readonly shapes: ReadonlyMap<string, number[]>;
  readonly printsOutputs: boolean;
  readonly verbose: boolean;
  readonly implementation: Config["implementation"];
  /** Undefined is the CPU. */
  readonly nnrt: NnrtDelegateOptions | undefined;
}

export function usage(): string {
  const rows = ENTRIES.map(([name, { short, value, help }]) => [
    `--${name}${short ? `, -${short}` : ""} ${value ?? ""}`,
    help,
  ]);
  return `label_classify -m MODEL.tflite -i IMAGE -l LABELS.txt [options]\n${table(rows, "\t")}`;
}

/** As in getopt, the start of a long name is enough if no other has it. */
function completed(argument: string): string {
  const [, start, rest] = /^--(\w+)(=.*|)$/s.exec(argument) ?? [];
  const matches = ENTRIES.filter(([name, { short }]) => start && short && name.startsWith(start));
  return matches.length === 1 ? `--${matches[0][0]}${rest}` : argument;
}

function readFlags(args: string[]): Given {
  const options = ENTRIES.map(([name, { value, short }]) => [
    name,
    { type: value ? "string" : "boolean", ...(short && { short }) },
  ]);
  const { tokens } = parseArgs({
    args: args.map(completed),
    options: Object.fromEntries(options),
    strict: false,
    tokens: true,
  });
  const given: Given = {};
  for (const token of tokens) {
    if (token.kind === "positional") throw new UsageError(`"${token.value}" belongs to no option`);
    if (token.kind !== "option") continue;
    const [name, flag] = ENTRIES.find(([known]) => known === token.name) ?? [];
    if (!name) throw new UsageError(`${token.rawName} is not an option`);
    if (flag?.value && token.value === undefined) throw new UsageError(`${token.rawName} needs a value`);
    given[name] = token.value ?? "1";
  }
  return given;
}

function numberIn(given: Given, name: Name, rule: string, isSound: (value: number) => boolean): number | undefined {
  const text = given[name];
  if (text === undefined) return undefined;
  if (text.trim() !== "" && isSound(Number(text))) return Number(text);
  throw new UsageError(`--${name} must be ${rule}, got "${text}"`);
}

function countIn(given: Given, name: Name, least: number): number | undefined {
  return numberIn(
    given,
    name,
    `a whole number from ${least}`,
    (value) => Number.isInteger(value) && value >= least && value <= MOST,
  );
}

function isOn(given: Given, name: Name): boolean {
  return (
    given[name] === "true" || (given[name] !== "false" && Boolean(numberIn(given, name, "0 or 1", Number.isInteger)))
  );
}

function levelIn<T extends string>(given: Given, name: Name, levels: readonly T[]): T | undefined {
  const text = given[name] || "default";
  if (text === "default" || levels.includes(text as T)) return levels.find((level) => level === text);
  throw new UsageError(`--${name} must be ${levels.join(", ")} or default, got "${text}"`);
}

/** A tensor's name can have colons of its own. */
function shapesIn(text = ""): Map<string, number[]> {
  const entries = text.split(";").filter((part) => part.trim() !== "");
  return new Map(
    entries.map((entry) => {
      const [, name, dims] = /^\s*(.+):(\s*\d+\s*(?:,\s*\d+\s*)*)$/s.exec(entry) ?? [];
      if (!name) throw new UsageError(`--input_shape must be like input:1,224,224,3, got "${entry}"`);
      return [name, dims.split(",").map(Number)];
    }),
  );
}

function delegateOptionsIn(given: Given): NnrtDelegateOptions {
  const limit = numberIn(given, "max_delegate_num", "a whole number", Number.isInteger) ?? 0;
  return {
    device: given.device || undefined,
    performanceMode: levelIn(given, "performance", ["low", "medium", "high", "extreme"]),
    priority: levelIn(given, "priority", ["low", "medium", "high"]),
    maxPartitions: limit > 0 ? Math.min(limit, MOST) : undefined,
    float16: isOn(given, "enable_fp16"),
    dynamicDimensions: isOn(given, "allow_dynamic_dimensions"),
    cacheFolder: given.cache_dir || undefined,
    cacheToken: (given.cache_dir && given.model_token) || undefined,
  };
}

/** Gives undefined if the arguments ask for the usage. */
export function readSettings(args: string[]): Settings | undefined {
  const given = readFlags(args);
  if (args.length === 0 || given.help) return undefined;
  const nnrt = delegateOptionsIn(given);
  return {
    model: given.tflite_model ?? "./mbv2.tflite",
    image: given.image ?? "./grace_hopper.bmp",
    labels: given.labels ?? "./labels.txt",
    count: countIn(given, "count", 1) ?? 1,
    warmUps: countIn(given, "warmup_nums", 0) ?? 0,
    results: countIn(given, "num_results", 0) ?? 5,
    mean: numberIn(given, "input_mean", "a number", Number.isFinite),
    std: numberIn(given, "input_std", "a number other than 0", (value) => Number.isFinite(value) && value !== 0),
    shapes: shapesIn(given.input_shape),
    printsOutputs: isOn(given, "print_result"),
    verbose: isOn(given, "verbose"),
    implementation: choiceFlag(given, "implementation", IMPLEMENTATIONS),
    nnrt: isOn(given, "use_nnrt") ? nnrt : undefined,
  };
}
