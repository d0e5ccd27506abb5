// Reads an ONNX file's own texts and entries, for a backend that does not report them.
import { show } from "../../../base/error.ts";
import { pause, type Task } from "../../../base/task.ts";
import { attempt, checkPartSize, type ModelFile, type Statement } from "../../model/metadata/statement.ts";
import { Cursor } from "../../model/onnx-file.ts";

/** These are the numbers of a ModelProto's fields. */
const TEXTS: Readonly<Record<number, string>> = { 2: "producer", 4: "domain", 6: "description" };
const [VERSION, ENTRY] = [5, 14];
const [VARINT, DELIMITED] = [0, 2];
const MOST_FIELDS = 10_000;

/** A field's `value` is a number, or the length of the bytes that are at `at`. */
interface Field {
  readonly number: number;
  readonly at: number;
  readonly value: number;
}

/** Neither a model nor an entry has fields of a fixed size. */
function fieldsIn(cursor: Cursor, start: number, end: number): Field[] {
  const fields: Field[] = [];
  for (cursor.at = start; cursor.at < end; ) {
    const [tag, value] = [cursor.varint(), cursor.varint()];
    if (fields.push({ number: Math.floor(tag / 8), at: cursor.at, value }) > MOST_FIELDS)
      throw new Error(`it has more than ${MOST_FIELDS} entries`);
    if (tag % 8 === DELIMITED) cursor.at += value;
    if ((tag % 8 !== VARINT && tag % 8 !== DELIMITED) || !(cursor.at <= end)) throw new Error("it is damaged");
  }
  return fields;
}

export function* readOnnxMetadata({ read, size }: ModelFile): Task<Statement[]> {
  let total = 0;
  const textOf = (field: Field | undefined): string => {
    if (!field) return "";
    checkPartSize(total + field.value);
    total += field.value;
    return new TextDecoder().decode(read(field.at, field.value));
  };
  const statements: Statement[] = [];
  const entries = new Cursor(read);
  for (const [index, field] of fieldsIn(new Cursor(read), 0, size).entries()) {
    const { number, at, value } = field;
    if (number === VERSION && Number.isSafeInteger(value)) statements.push({ version: `${value}` });
    else if (TEXTS[number] && value > 0)
      statements.push(attempt(`the file's ${TEXTS[number]}`, () => ({ [TEXTS[number]]: textOf(field) })));
    else if (number === ENTRY) {
      const parts = fieldsIn(entries, at, at + value);
      const [key, text] = [1, 2].map((wanted) => parts.find((part) => part.number === wanted));
      const name = textOf(key);
      statements.push(attempt(`the file's entry ${show(name)}`, () => ({ custom: { [name]: textOf(text) } })));
    }
    if (index % 100 === 99) yield* pause();
  }
  return statements;
}
