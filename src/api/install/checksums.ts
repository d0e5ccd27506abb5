// Each install has a SHA256SUMS file, in the form that `sha256sum --check` reads.
import { crypto, fs, path } from "../../base/builtins.ts";
import { readFromDisk } from "../../base/pieces.ts";
import type { Task } from "../../base/task.ts";

const LIST = "SHA256SUMS";

export function* sha256Of(file: string): Task<string> {
  const hash = crypto().createHash("sha256");
  const descriptor = fs().openSync(file, "r");
  try {
    yield* readFromDisk(descriptor, fs().fstatSync(descriptor).size, (piece) => hash.update(piece));
  } finally {
    fs().closeSync(descriptor);
  }
  return hash.digest("hex");
}

export function* checkSha256(file: string, pinned: string): Task<void> {
  const sha256 = yield* sha256Of(file);
  if (sha256 !== pinned)
    throw new Error(`${path().basename(file)} has the SHA-256 ${sha256}, not the pinned ${pinned}`);
}

/** Relative to the folder, and sorted. */
export function filesIn(folder: string): string[] {
  const names = fs().readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.filter((name) => fs().statSync(path().join(folder, name)).isFile()).sort();
}

export function* writeChecksums(folder: string): Task<void> {
  let text = "";
  for (const name of filesIn(folder)) text += `${yield* sha256Of(path().join(folder, name))}  ${name}\n`;
  fs().writeFileSync(path().join(folder, LIST), text);
}

export function* isIntact(folder: string): Task<boolean> {
  try {
    for (const line of fs().readFileSync(path().join(folder, LIST), "utf8").trimEnd().split("\n"))
      yield* checkSha256(path().join(folder, line.slice(66)), line.slice(0, 64));
    return true;
  } catch {
    return false;
  }
}
