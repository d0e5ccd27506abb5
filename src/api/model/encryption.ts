// Recognises an encrypted model. The code that reads and writes one is loaded when it is needed.
import { onDemand } from "../../base/on-demand.ts";
import type { ModelSource } from "./model.ts";
import type { Source } from "./source.ts";

export const MAGIC = "TENONENC";

/** A passphrase, or the bytes of a key file. */
export type ModelKey = string | Uint8Array;

export const container: () => typeof import("./container.ts") = onDemand(import.meta.url, () =>
  require("./container.ts"),
);

export function isEncrypted({ head }: Source): boolean {
  return String.fromCharCode(...head.subarray(0, MAGIC.length)) === MAGIC;
}

/** Makes one encrypted file that holds all of a model's. A config's `key` opens it. */
export async function encryptModel(source: ModelSource, options: { key: ModelKey }): Promise<Uint8Array> {
  return (await import("./encrypt.ts")).encryptToBytes(source, options);
}
