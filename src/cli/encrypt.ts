import { closeSync, fsyncSync, openSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { Secret } from "../api/model/container.ts";
import { encrypt as encryptFiles, entriesOf, findFiles } from "../api/model/encrypt.ts";
import { type Inventory, sourcesOf } from "../api/model/inventory.ts";
import { invalid, messageOf, TenonError } from "../base/error.ts";
import { runTask } from "../base/task.ts";
import { type Command, printable, UsageError } from "./command.ts";
import { KEY_FLAGS, keyFlag } from "./key.ts";
import { MODEL_OPERANDS, sourceOf } from "./model.ts";

/** Encrypting over a plain file, or over the key, would leave nothing to recover it from. */
function checkTarget(target: string, inputs: readonly (string | undefined)[]): void {
  const identityOf = (file: string) => {
    const status = statSync(file, { throwIfNoEntry: false });
    if (file === target && status && !status.isFile())
      throw invalid(`Cannot write ${target}: it is not a regular file`);
    return status && `${status.dev} ${status.ino}`;
  };
  const existing = identityOf(target);
  if (existing && inputs.some((input) => input && identityOf(input) === existing))
    throw invalid(`Cannot write ${target}: it is one of the files that are read`);
}

/** The file appears whole or not at all. */
async function write(target: string, inventory: Inventory, secret: Secret): Promise<void> {
  const partial = `${target}.${process.pid}.partial`;
  const descriptor = openSync(partial, "wx");
  let failure: unknown;
  const append = (piece: Uint8Array) => {
    try {
      writeFileSync(descriptor, piece);
    } catch (error) {
      failure = error;
      throw error;
    }
  };
  try {
    await runTask(encryptFiles(inventory, secret, append));
    fsyncSync(descriptor);
    renameSync(partial, target);
  } catch (error) {
    rmSync(partial, { force: true });
    // What `append` throws would be taken for a failure to read.
    throw failure ?? error;
  } finally {
    closeSync(descriptor);
  }
}

export const encrypt: Command = {
  summary: "Encrypt a model, with all of its files, into one",
  operands: MODEL_OPERANDS,
  flags: { ...KEY_FLAGS, output: { short: "o", value: "FILE", help: "where to write it; MODEL.enc by default" } },
  async run(operands, flags) {
    const key = keyFlag(flags);
    if (key === undefined) throw new UsageError("encrypt needs --key-file or --key");
    const secret = new Secret(key, "The key");
    const inventory = await findFiles(sourceOf(operands));
    const [{ path }] = inventory.files;
    const output = (flags.output as string | undefined) ?? (path && `${path}.enc`);
    if (!output) throw new UsageError("A model that is fetched needs --output");
    try {
      checkTarget(output, [
        ...sourcesOf(inventory).map((source) => source.path),
        flags["key-file"] as string | undefined,
      ]);
      await write(output, inventory, secret);
    } catch (error) {
      throw error instanceof TenonError ? error : invalid(`Cannot write ${output}: ${messageOf(error)}`);
    }
    const files = entriesOf(inventory).map(({ name }) => name);
    return {
      text: printable(`Wrote ${output}, which holds ${files.join(", ")}`),
      json: { output, files, size: statSync(output).size },
    };
  },
};
