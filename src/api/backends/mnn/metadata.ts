// An MNN model has one text that is free for its author's use, the bizCode. Ultralytics puts its keys there, as JSON.
import { pause, type Task } from "../../../base/task.ts";
import { Table } from "../../model/metadata/flatbuffer.ts";
import { parsePython, textsOf } from "../../model/metadata/python.ts";
import { attempt, type ModelFile, type Statement } from "../../model/metadata/statement.ts";

const BIZ_CODE = 0;

export function* readMnnMetadata({ read, size }: ModelFile): Task<Statement[]> {
  const text = Table.root(read, size).text(BIZ_CODE) ?? "";
  if (!text.startsWith("{") || !/["']names["']/.test(text)) return [];
  yield* pause();
  return [attempt("the file's bizCode", () => ({ custom: textsOf(parsePython(text)) }))];
}
