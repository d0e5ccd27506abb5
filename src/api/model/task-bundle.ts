// MediaPipe's .task files are zip archives of several models, which only its own pipelines join.
import { showAll, TenonError } from "../../base/error.ts";
import type { Task } from "../../base/task.ts";
import { type Source, withRandomAccess } from "./source.ts";

/** It holds the directory of far more entries than a bundle has. */
const TAIL_BYTES = 64 * 1024;
const DIRECTORY_ENTRY = "PK\x01\x02";
const [NAME_LENGTH_AT, NAME_AT] = [28, 46];

function namesInZip(tail: Buffer): string[] {
  const names: string[] = [];
  for (let at = tail.indexOf(DIRECTORY_ENTRY); at >= 0 && at + NAME_AT < tail.length; ) {
    const end = at + NAME_AT + tail.readUInt16LE(at + NAME_LENGTH_AT);
    names.push(tail.toString("utf8", at + NAME_AT, end));
    at = tail.indexOf(DIRECTORY_ENTRY, end);
  }
  return names;
}

export function* refuseTaskBundle(source: Source): Task<never> {
  const length = Math.min(source.size, TAIL_BYTES);
  // biome-ignore lint/correctness/useYield: one read needs no pause
  const names = yield* withRandomAccess(source, function* (read) {
    return namesInZip(Buffer.from(read(source.size - length, length)));
  });
  const models = names.filter((name) => /\.(tflite|task)$|^TF_LITE/.test(name));
  const advice = models.length > 0 ? `Unzip it, and open one of ${showAll(models)}` : "It lists no model";
  throw new TenonError(
    "INVALID_MODEL",
    `Cannot load ${source.label}: it is a MediaPipe task bundle, not one model. ${advice}`,
  );
}
