// Reads the names of a .pdmodel's inputs and outputs. Paddle crashes on a file that has none, and OpenVINO's C
// interface does not tell them from their tensors' other names.
import { TenonError } from "../../../base/error.ts";

const [BLOCKS, OPERATORS] = [1, 4];
const [INPUTS, OUTPUTS, TYPE, ATTRIBUTES] = [1, 2, 3, 4];
const [NAME, ARGUMENTS, INTEGER] = [1, 2, 3];

/** Of one kind in one message. Only operators come in numbers. */
const MOST_FIELDS = 1 << 18;

const damaged = () => new TenonError("INVALID_MODEL", "the file is truncated, damaged or not a Paddle model");

/** The fields of a protobuf message that have this number: whole numbers, or bytes. */
function fieldsOf<T extends Uint8Array | number = Uint8Array>(message: Uint8Array, number: number): T[] {
  const found: (Uint8Array | number)[] = [];
  let at = 0;
  function varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (!(message[at++] >= 128)) return value;
    }
  }
  while (at < message.length) {
    const tag = varint();
    const value = tag % 8 === 0 || tag % 8 === 2 ? varint() : 0;
    const size = [0, 8, value, Number.NaN, Number.NaN, 4][tag % 8] ?? Number.NaN;
    if (tag >> 3 === number) found.push(tag % 8 === 0 ? value : message.subarray(at, at + size));
    if (found.length > MOST_FIELDS)
      throw new TenonError("LIMIT_EXCEEDED", `it has more than ${MOST_FIELDS} operators, or other entries of one kind`);
    at += size;
  }
  if (at !== message.length) throw damaged();
  return found as T[];
}

function textOf(bytes: Uint8Array | number | undefined): string {
  return bytes instanceof Uint8Array ? new TextDecoder().decode(bytes).replaceAll("\0", "") : "";
}

function placeOf(operator: Uint8Array): number {
  const column = fieldsOf(operator, ATTRIBUTES).find((attribute) => textOf(fieldsOf(attribute, NAME)[0]) === "col");
  return column ? Number(fieldsOf<number>(column, INTEGER)[0]) : 0;
}

/** As in Paddle, it is the first argument. */
function nameOf(operator: Uint8Array, side: number): string {
  const [slot] = fieldsOf(operator, side);
  const name = slot ? textOf(fieldsOf(slot, ARGUMENTS)[0]) : "";
  if (!name) throw damaged();
  return name;
}

export function readPaddlePorts(program: Uint8Array): { inputs: string[]; outputs: string[] } {
  const operators = fieldsOf(fieldsOf(program, BLOCKS)[0] ?? new Uint8Array(0), OPERATORS);
  const namesAt = (type: string, side: number) =>
    operators
      .filter((operator) => textOf(fieldsOf(operator, TYPE)[0]) === type)
      .map((operator) => ({ place: placeOf(operator), name: nameOf(operator, side) }))
      .sort((a, b) => a.place - b.place)
      .map(({ name }) => name);
  const outputs = namesAt("fetch", INPUTS);
  if (outputs.length === 0) throw damaged();
  return { inputs: namesAt("feed", OUTPUTS), outputs };
}
