// Finds what is attached to a TFLite model: a buffer of metadata in it, and an archive of files behind it.
import { onDemand } from "../../../base/on-demand.ts";
import type { Task } from "../../../base/task.ts";
import { Table } from "../../model/metadata/flatbuffer.ts";
import { checkPartSize, failure, type ModelFile, type Statement } from "../../model/metadata/statement.ts";
import { listZip, type ZipEntry } from "../../model/metadata/zip.ts";

export interface Attachments extends ModelFile {
  readonly metadata: Uint8Array | undefined;
  readonly archive: ReadonlyMap<string, ZipEntry>;
  /** Gives the names that the file has for the main graph's output tensors, in order. */
  outputNames(): (string | undefined)[];
}

/** These are the places of fields in the model's schema. */
const MODEL = { subgraphs: 2, buffers: 4, metadata: 6 };
const ENTRY = { name: 0, buffer: 1 };
const BUFFER = { data: 0, offset: 1, size: 2 };
const SUBGRAPH = { tensors: 0, outputs: 2 };
const TENSOR_NAME = 3;

const interpreting: () => typeof import("./metadata.ts") = onDemand(import.meta.url, () => require("./metadata.ts"));

function findMetadata({ read, size }: ModelFile): Uint8Array | undefined {
  const model = Table.root(read, size);
  const entry = model.tables(MODEL.metadata).find((each) => each.text(ENTRY.name) === "TFLITE_METADATA");
  if (!entry) return undefined;
  const buffer = model.tableAt(MODEL.buffers, entry.integer(ENTRY.buffer));
  if (!buffer) throw new Error("it is in a buffer that the model does not have");
  // A model of over 2 GB has its buffers behind the FlatBuffer.
  const [offset, length] = [buffer.long(BUFFER.offset), buffer.long(BUFFER.size)];
  if (offset <= 1) return buffer.bytes(BUFFER.data);
  if (offset + length > size) throw new Error("it lies outside the file");
  checkPartSize(length);
  return read(offset, length);
}

function outputNamesOf({ read, size }: ModelFile): (string | undefined)[] {
  const main = Table.root(read, size).tableAt(MODEL.subgraphs, 0);
  return main?.integers(SUBGRAPH.outputs).map((at) => main.tableAt(SUBGRAPH.tensors, at)?.text(TENSOR_NAME)) ?? [];
}

export function* readTfliteMetadata(file: ModelFile): Task<Statement[]> {
  const failures: Statement[] = [];
  const tolerate = <T>(what: string, find: () => T): T | undefined => {
    try {
      return find();
    } catch (error) {
      failures.push(failure(what, error));
      return undefined;
    }
  };
  const metadata = tolerate("the file's TFLite metadata", () => findMetadata(file));
  const archive = tolerate("the archive at the file's end", () => listZip(file.read, file.size)) ?? new Map();
  if (!metadata && archive.size === 0) return failures;
  const attachments = { ...file, metadata, archive, outputNames: () => outputNamesOf(file) };
  return [...failures, ...(yield* interpreting().interpret(attachments))];
}
