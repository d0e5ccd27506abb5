// What the readers of metadata are given, and what they give back.
import { messageOf } from "../../../base/error.ts";
import type { ReadAt } from "../../../base/pieces.ts";
import type { Task } from "../../../base/task.ts";
import type { GraphInfo, ModelMetadata } from "../info.ts";

/** A part of a model's metadata, or a config beside it, has at most this many bytes. */
export const LARGEST_PART = 8_000_000;

/** The key in `custom` of each setting of OpenVINO's Model API starts with this. */
export const SETTING = "model_info ";

/** What one source says of a model. A field that is undefined says nothing. */
export type Statement = Partial<ModelMetadata>;

/** A model's first file, with the graph that its backend found in it. */
export interface ModelFile {
  readonly read: ReadAt;
  readonly size: number;
  readonly graph: GraphInfo;
  readonly backend: string;
}

/** Gives what a file says of itself, the most trusted first. What it throws becomes one of the metadata's `problems`. */
export type MetadataReader = (file: ModelFile) => Task<Statement[]> | undefined;

export function checkPartSize(size: number): void {
  if (size > LARGEST_PART) throw new Error(`it has ${size} bytes, and the limit is ${LARGEST_PART}`);
}

export function failure(what: string, error: unknown): Statement {
  return { problems: [`Cannot read ${what}: ${messageOf(error)}`] };
}

/** Keeps the damage in one part from hiding the others. */
export function attempt(what: string, read: () => Statement): Statement {
  try {
    return read();
  } catch (error) {
    return failure(what, error);
  }
}

export function* attemptTask(what: string, start: () => Task<Statement[]> | undefined): Task<Statement[]> {
  try {
    const task = start();
    return task ? yield* task : [];
  } catch (error) {
    return [failure(what, error)];
  }
}
