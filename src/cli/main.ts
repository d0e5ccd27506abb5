// The `tenon` command. It exits with 0 on success, 1 on failure and 2 for a wrong command line.

import { parseArgs } from "node:util";
import "../api/interpreter/with-native.ts";
import { watchDownloads } from "../api/model/progress.ts";
import { codeOf, messageOf, TenonError } from "../base/error.ts";
import { writeToStderr } from "../base/stderr.ts";
import { version } from "../base/version.ts";
import {
  type Command,
  type Flag,
  type FlagValues,
  type Outcome,
  print,
  printable,
  table,
  UsageError,
} from "./command.ts";
import { showProgress } from "./progress.ts";

/** A run loads only its own command. */
const COMMANDS = new Map<string, () => Promise<Command>>(
  Object.entries({
    backends: async () => (await import("./backends.ts")).backends,
    install: async () => (await import("./install.ts")).install,
    samples: async () => (await import("./samples/command.ts")).samples,
    bundle: async () => (await import("./bundle.ts")).bundle,
    info: async () => (await import("./info.ts")).info,
    types: async () => (await import("./types.ts")).types,
    run: async () => (await import("./run.ts")).run,
    classify: async () => (await import("./classify.ts")).classify,
    detect: async () => (await import("./detect.ts")).detect,
    bench: async () => (await import("./bench.ts")).bench,
    tune: async () => (await import("./tune.ts")).tune,
    serve: async () => (await import("./serve.ts")).serve,
    verify: async () => (await import("./verify.ts")).verify,
    encrypt: async () => (await import("./encrypt.ts")).encrypt,
    service: async () => (await import("./service.ts")).service,
    "nnrt-delegate": async () => (await import("./nnrt-delegate.ts")).nnrtDelegate,
  }),
);
/** It has a command line and exit codes of its own. */
const LABEL_CLASSIFY = "label_classify";
const labelClassify = async (args: string[]): Promise<number> =>
  (await import("./label-classify/main.ts")).labelClassify(args);

const COMMON_FLAGS: Readonly<Record<string, Flag>> = {
  json: { help: "print the result, or the error, as JSON" },
  help: { short: "h", help: "show this" },
};

async function overview(): Promise<string> {
  const rows: string[][] = [];
  for (const [name, load] of COMMANDS) {
    const { operands, summary } = await load();
    rows.push([`${name} ${operands[0] ?? ""}`, summary]);
  }
  rows.push([LABEL_CLASSIFY, "Classify an image as OpenHarmony's tool of that name does"]);
  return `Usage: tenon COMMAND [options]\n\n${table(rows, "  ")}\n\n\`tenon COMMAND --help\` lists a command's options; \`tenon --version\` gives the version.`;
}

function helpFor(name: string, { summary, operands, flags }: Command): string {
  const rows = Object.entries({ ...flags, ...COMMON_FLAGS }).map(([flag, { short, value, help }]) => [
    `${short ? `-${short}, ` : "    "}--${flag} ${value ?? ""}`,
    help,
  ]);
  return `${summary}\n\nUsage: tenon ${[name, ...operands].join(" ")} [options]\n\n${table(rows, "  ")}`;
}

function parse(command: Command, args: string[]): { values: FlagValues; positionals: string[] } {
  const options = Object.entries({ ...command.flags, ...COMMON_FLAGS }).map(([name, { value, short, repeats }]) => [
    name,
    { type: value ? "string" : "boolean", multiple: repeats ?? false, ...(short && { short }) },
  ]);
  try {
    return parseArgs({ args, options: Object.fromEntries(options), allowPositionals: true }) as ReturnType<
      typeof parse
    >;
  } catch (error) {
    throw new UsageError(messageOf(error).replace(/\. To specify a positional.*/s, ""));
  }
}

async function execute([name, ...args]: string[]): Promise<Omit<Outcome, "json">> {
  if (name === "--version" || name === "-V") return { text: version };
  if (name === "help" && args.length > 0) return execute([args[0], "--help"]);
  if (name === "--help" || name === "-h" || name === "help") return { text: await overview() };
  const command = await COMMANDS.get(name)?.();
  if (!command)
    throw new UsageError(
      `${name === undefined ? "No command was given" : `"${name.replace(/^(--key=).*/s, "$1…")}" is not a command`}\n\n${await overview()}`,
    );

  const { values, positionals } = parse(command, args);
  if (values.help) return { text: helpFor(name, command) };
  const missing = command.operands[positionals.length];
  if (missing && !missing.startsWith("["))
    throw new UsageError(`${name} needs ${/^[AEIOU]/.test(missing) ? "an" : "a"} ${missing.replace(/[[…].*/, "")}`);
  if (positionals.length > command.operands.length && !command.operands.at(-1)?.endsWith("…"))
    throw new UsageError(`${name} does not take "${positionals[command.operands.length]}"`);
  const { text, json, failed } = await command.run(positionals, values);
  return { text: values.json ? JSON.stringify(json) : text, failed };
}

async function main(args: string[]): Promise<number> {
  if (args[0] === LABEL_CLASSIFY) return labelClassify(args.slice(1));
  if (args[0] === "help" && args[1] === LABEL_CLASSIFY) return labelClassify([]);
  try {
    const { text, failed } = await execute(args);
    await print(text);
    return failed ? 1 : 0;
  } catch (error) {
    const isUsage = error instanceof UsageError;
    if (!isUsage && !(error instanceof TenonError)) throw error;
    const hint = isUsage && COMMANDS.has(args[0]) ? `\nSee \`tenon ${args[0]} --help\`.` : "";
    writeToStderr(`tenon: ${error.message.split("\n").map(printable).join("\n")}${hint}\n`);
    if (args.includes("--json"))
      await print(JSON.stringify({ error: { code: isUsage ? "USAGE" : codeOf(error), message: error.message } })).catch(
        () => {},
      );
    return isUsage ? 2 : 1;
  }
}

watchDownloads(showProgress);
process.exitCode = await main(process.argv.slice(2));
