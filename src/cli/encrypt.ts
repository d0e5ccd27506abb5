import { writeFileSync } from "node:fs";
import { Secret } from "../api/model/container.ts";
import { encrypt as encryptFiles, entriesOf, findFiles } from "../api/model/encrypt.ts";
import { MAGIC } from "../api/model/encryption.ts";
import { type Inventory, sourcesOf } from "../api/model/inventory.ts";
import { runTask } from "../base/task.ts";
import { type Command, printable, UsageError } from "./command.ts";
import { interruptibly } from "./interrupt.ts";
import { KEY_FLAGS, keyFlag } from "./key.ts";
import { MODEL_OPERANDS, sourceOf } from "./model.ts";
import { FORCE_FLAG, Saver } from "./saving.ts";

async function writeContainer(
  descriptor: number,
  inventory: Inventory,
  secret: Secret,
  signal: AbortSignal,
): Promise<number> {
  let size = 0;
  let failure: unknown;
  const append = (piece: Uint8Array) => {
    try {
      signal.throwIfAborted();
      writeFileSync(descriptor, piece);
      size += piece.length;
    } catch (error) {
      failure = error;
      throw error;
    }
  };
  // What `append` throws would be taken for a failure to read.
  await runTask(encryptFiles(inventory, secret, append)).catch((error) => Promise.reject(failure ?? error));
  return size;
}

export const encrypt: Command = {
  summary: "Encrypt a model, with all of its files, into one",
  operands: MODEL_OPERANDS,
  flags: {
    ...KEY_FLAGS,
    output: { short: "o", value: "FILE", help: "where to write it; MODEL.enc by default" },
    force: FORCE_FLAG,
  },
  async run(operands, flags) {
    const key = keyFlag(flags);
    if (key === undefined) throw new UsageError("encrypt needs --key-file or --key");
    const secret = new Secret(key, "The key");
    const inventory = await findFiles(sourceOf(operands));
    // Nothing is written to Hugging Face's cache.
    const path = /^hf:/i.test(operands[0]) ? undefined : inventory.files[0].path;
    const output = (flags.output as string | undefined) ?? (path && `${path}.enc`);
    if (!output) throw new UsageError("A model that is fetched needs --output");
    const saver = new Saver(
      flags,
      sourcesOf(inventory).map((source) => source.path),
    );
    saver.check(output, ({ start }) => start.startsWith(MAGIC));
    const size = await interruptibly((signal) =>
      saver.save(output, (descriptor) => writeContainer(descriptor, inventory, secret, signal)),
    );
    const files = entriesOf(inventory).map(({ name }) => name);
    return {
      text: printable(`Wrote ${output}, which holds ${files.join(", ")}`),
      json: { output, files, size },
    };
  },
};
