// The flags that give an encrypted model's key.
import { LONGEST_KEY } from "../api/model/container.ts";
import type { ModelKey } from "../api/model/encryption.ts";
import { fileProblemOf, invalid } from "../base/error.ts";
import { type Flag, type FlagValues, readStart, UsageError } from "./command.ts";

export const KEY_FLAGS: Readonly<Record<string, Flag>> = {
  "key-file": { value: "FILE", help: "a file that holds the encryption key" },
  key: { value: "TEXT", help: "the key itself, which other users can see in the list of processes" },
};

/** The file can be a pipe, such as /dev/stdin, so it is read once. */
export function keyFlag(flags: FlagValues): ModelKey | undefined {
  const [text, file] = [flags.key, flags["key-file"]] as (string | undefined)[];
  if (file === undefined) return text;
  if (text !== undefined) throw new UsageError("Give --key or --key-file, not both");
  try {
    keyInFile ??= readStart(file, LONGEST_KEY + 1);
    return keyInFile;
  } catch (error) {
    throw invalid(`Cannot read the key in ${file}: ${fileProblemOf(error)}`);
  }
}

let keyInFile: Uint8Array | undefined;
