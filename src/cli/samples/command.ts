import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { invalid, messageOf, TenonError } from "../../base/error.ts";
import { type Command, UsageError } from "../command.ts";
import { interruptibly } from "../interrupt.ts";
import { FORCE_FLAG, Saver } from "../saving.ts";

const SETS = ["picture", "camera", "chat"] as const;
type SetName = (typeof SETS)[number];
type Copy = { readonly source: string; readonly target: string };

function setOperand(name: string): SetName {
  if (SETS.includes(name as SetName)) return name as SetName;
  throw new UsageError(`There are no samples called "${name}"; choose from ${SETS.join(", ")}`);
}

async function fetchSets(names: readonly SetName[], signal: AbortSignal): Promise<Copy[]> {
  const { pictureSamples, cameraSamples, chatSamples } = await import("./sets.ts");
  const fetchers = { picture: pictureSamples, camera: cameraSamples, chat: chatSamples };
  const files: Record<string, string> = {};
  for (const name of names) Object.assign(files, await fetchers[name](signal));
  return Object.entries(files).map(([name, source]) => ({ source, target: join("samples", name) }));
}

function isCopied({ source, target }: Copy): boolean {
  const size = statSync(target, { throwIfNoEntry: false })?.size;
  return size === statSync(source).size && readFileSync(target).equals(readFileSync(source));
}

async function copyMissing(copies: readonly Copy[], saver: Saver, signal: AbortSignal): Promise<void> {
  const missing = copies.filter((copy) => !isCopied(copy));
  for (const { target } of missing) saver.check(target, () => false);
  for (const { source, target } of missing) {
    signal.throwIfAborted();
    mkdirSync(dirname(target), { recursive: true });
    await saver.save(target, (descriptor) => writeFileSync(descriptor, readFileSync(source)));
  }
}

export const samples: Command = {
  summary: "Put the tutorial's models into samples/: picture (the default), camera or chat",
  operands: ["[SET]…"],
  flags: { force: FORCE_FLAG },
  async run(operands, flags) {
    const names = operands.length > 0 ? operands.map(setOperand) : [SETS[0]];
    const files = await interruptibly(async (signal) => {
      try {
        const copies = await fetchSets(names, signal);
        await copyMissing(copies, new Saver(flags, []), signal);
        return copies.map(({ target }) => target);
      } catch (error) {
        throw error instanceof TenonError ? error : invalid(`Cannot get the samples: ${messageOf(error)}`);
      }
    });
    return { text: files.join("\n"), json: { files } };
  },
};
