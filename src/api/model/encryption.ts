// Recognises an encrypted model. The code that reads and writes one is loaded when it is needed.
import { onDemand } from "../../base/on-demand.ts";
import type { ModelSource } from "./model.ts";
import type { Source } from "./source.ts";

export const MAGIC = "TENONENC";

/**
 * A passphrase, or the bytes of a key file: 1 to 4,096 characters or bytes.
 *
 * Text is the same key however an editor saved it. Bytes count as text if they are UTF-8, or UTF-16 with its mark. Text
 * loses its byte-order mark and its trailing white space, and is normalised to NFC. Other bytes are used as they are.
 */
export type ModelKey = string | Uint8Array;

export const container: () => typeof import("./container.ts") = onDemand(import.meta.url, () =>
  require("./container.ts"),
);

export function isEncrypted({ head }: Source): boolean {
  return String.fromCharCode(...head.subarray(0, MAGIC.length)) === MAGIC;
}

/**
 * Gives the bytes of one encrypted file that holds a model, its second file and its external data. A config's `key`
 * opens it. See docs/encryption.md.
 *
 * @throws `INVALID_ARGUMENT` if the key is empty or too long, or the model is encrypted already.
 * @throws `INVALID_MODEL` if one of the model's files is missing.
 * @throws `LIMIT_EXCEEDED` if the result would have more than 4,000,000,000 bytes.
 * @example
 * ```ts
 * const encrypted = await encryptModel("model.onnx", { key });
 * await using model = await Interpreter.open(encrypted, { key });
 * ```
 */
export async function encryptModel(source: ModelSource, options: { key: ModelKey }): Promise<Uint8Array> {
  return (await import("./encrypt.ts")).encryptToBytes(source, options);
}
