// Reads a .pdmodel's inputs, outputs and weights. Paddle crashes on a file that has no outputs and cannot tell every
// type, and OpenVINO's C interface does not tell the ports' names from their tensors' other names.
import { TenonError } from "../../../base/error.ts";

export interface PaddleVariable {
  readonly name: string;
  /** What its program's steps call it. */
  readonly id: string;
  /** A dtype, or else the name of a type that Tenon lacks. */
  readonly type: string;
  /** -1 is dynamic. */
  readonly dims: readonly number[];
  /** Whether it is declared as a batch of sequences, with their lengths (LoD) beside it. */
  readonly hasLod: boolean;
}

/** An operator, and the ids of the values that it reads and gives. */
export interface PaddleStep {
  readonly type: string;
  readonly reads: readonly string[];
  readonly gives: readonly string[];
}

/** What a program says of itself, in either of Paddle's formats. */
export interface PaddleProgram {
  readonly inputs: readonly PaddleVariable[];
  readonly outputs: readonly PaddleVariable[];
  readonly weights: readonly PaddleVariable[];
  /** The weights that a run changes for the next. */
  readonly state: readonly PaddleVariable[];
  /** These are the steps of the program's main body, in order. */
  readonly steps: readonly PaddleStep[];
  readonly operators: ReadonlySet<string>;
  /** Whether any operator takes its channels on the last axis. */
  readonly hasChannelsLast: boolean;
}

const [BLOCKS, VARIABLES, OPERATORS] = [1, 3, 4];
const [INPUTS, OUTPUTS, TYPE, ATTRIBUTES] = [1, 2, 3, 4];
const [NAME, ARGUMENTS, INTEGER, TEXT] = [1, 2, 3, 5];
const [VARIABLE_TYPE, PERSISTS] = [2, 3];
const [CODE, DENSE, TENSOR, LOD_LEVEL, DIMS] = [1, 3, 1, 2, 2];

const DENSE_TENSOR = 7;
/** The lists of feeds and fetches, and raw values, persist but are not saved. */
const UNSAVED = [9, 10, 17];
const TYPES: Readonly<Record<number, string>> = {
  0: "bool",
  1: "int16",
  2: "int32",
  3: "int64",
  4: "float16",
  5: "float32",
  6: "float64",
  8: "selected rows",
  13: "tensor array",
  20: "uint8",
  21: "int8",
  22: "bfloat16",
  23: "complex64",
  24: "complex128",
  25: "string",
  26: "string",
  30: "sparse tensor",
  31: "sparse tensor",
};

/** A field of each wire type has this size. */
const FIXED_SIZES = [0, 8, undefined, undefined, undefined, 4];
/** One message has at most this many fields of one kind. Only operators come in numbers. */
const MOST_FIELDS = 1 << 18;
/** One more than a port can have is enough to refuse it. */
const MOST_DIMS = 17;

export const damaged = () => new TenonError("INVALID_MODEL", "the file is truncated, damaged or not a Paddle model");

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
    const size = tag % 8 === 2 ? value : (FIXED_SIZES[tag % 8] ?? Number.NaN);
    if (tag >> 3 === number) found.push(tag % 8 === 0 ? value : message.subarray(at, at + size));
    if (found.length > MOST_FIELDS)
      throw new TenonError("LIMIT_EXCEEDED", `it has more than ${MOST_FIELDS} operators, or other entries of one kind`);
    at += size;
  }
  if (at !== message.length) throw damaged();
  return found as T[];
}

const decoder = new TextDecoder();

function textOf(bytes: Uint8Array | number | undefined): string {
  return bytes instanceof Uint8Array ? decoder.decode(bytes).replaceAll("\0", "") : "";
}

/** Empty if the operator has none of that name. */
function attributeOf(operator: Uint8Array, name: string): Uint8Array {
  return fieldsOf(operator, ATTRIBUTES).find((entry) => textOf(fieldsOf(entry, NAME)[0]) === name) ?? new Uint8Array(0);
}

const placeOf = (operator: Uint8Array) => numberOf(attributeOf(operator, "col"), INTEGER);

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

/** The first field that has this number, or an empty message. */
function childOf(message: Uint8Array, number: number): Uint8Array {
  const [found] = fieldsOf(message, number);
  return found instanceof Uint8Array ? found : new Uint8Array(0);
}

const numberOf = (message: Uint8Array, number: number) => Number(fieldsOf<number>(message, number)[0] ?? 0);

function describe(name: string, variable: Uint8Array | undefined): PaddleVariable {
  if (!variable) throw damaged();
  const type = childOf(variable, VARIABLE_TYPE);
  const dense = childOf(type, DENSE);
  const tensor = childOf(dense, TENSOR);
  const kind = numberOf(type, CODE);
  return {
    name,
    id: name,
    type: TYPES[kind === DENSE_TENSOR ? numberOf(tensor, CODE) : kind] ?? "unknown",
    // A negative number reads as one near 2 ** 64.
    dims: fieldsOf<number>(tensor, DIMS)
      .slice(0, MOST_DIMS)
      .map((dim) => (Number.isSafeInteger(dim) ? dim : -1)),
    hasLod: numberOf(dense, LOD_LEVEL) > 0,
  };
}

const isSaved = (variable: Uint8Array) =>
  numberOf(variable, PERSISTS) !== 0 && !UNSAVED.includes(numberOf(childOf(variable, VARIABLE_TYPE), CODE));

export const isChannelsLast = (layout: unknown) => layout === "NHWC" || layout === "NDHWC";

const takesChannelsLast = (operator: Uint8Array) =>
  fieldsOf(operator, ATTRIBUTES).some((attribute) => isChannelsLast(textOf(fieldsOf(attribute, TEXT)[0])));

/** Only the usual result counts: a batch norm's other results write its statistics back unchanged. */
function stepOf(operator: Uint8Array): PaddleStep {
  const namesIn = (slots: Uint8Array[]) => slots.flatMap((slot) => fieldsOf(slot, ARGUMENTS).map(textOf));
  const type = textOf(childOf(operator, TYPE));
  // Paddle makes a scale of a dropout that did not scale in training.
  const scales =
    type === "dropout" && textOf(childOf(attributeOf(operator, "dropout_implementation"), TEXT)) !== "upscale_in_train";
  return {
    type: scales ? "scale" : type,
    reads: namesIn(fieldsOf(operator, INPUTS)),
    gives: namesIn(fieldsOf(operator, OUTPUTS).filter((slot) => textOf(childOf(slot, NAME)) === "Out")),
  };
}

/** The variables that are read first, and written later. */
function findCarried(steps: readonly PaddleStep[]): Set<string> {
  const [firstRead, written, carried] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const { reads, gives } of steps) {
    for (const name of reads) if (!written.has(name)) firstRead.add(name);
    for (const name of gives) (firstRead.has(name) ? carried : written).add(name);
  }
  return carried;
}

export function readPaddleProgram(program: Uint8Array): PaddleProgram {
  const { inputs, outputs } = readPaddlePorts(program);
  const operators = fieldsOf(program, BLOCKS).flatMap((block) => fieldsOf(block, OPERATORS));
  const variables = new Map(
    fieldsOf(childOf(program, BLOCKS), VARIABLES).map((entry) => [textOf(childOf(entry, NAME)), entry]),
  );
  const described = new Map<string, PaddleVariable>();
  function find(name: string): PaddleVariable {
    if (!described.has(name)) described.set(name, describe(name, variables.get(name)));
    return described.get(name) as PaddleVariable;
  }
  const weights = [...variables].filter(([, entry]) => isSaved(entry)).map(([name]) => find(name));
  const steps = fieldsOf(childOf(program, BLOCKS), OPERATORS).map(stepOf);
  const carried = findCarried(steps);
  return {
    inputs: inputs.map(find),
    outputs: outputs.map(find),
    weights,
    steps,
    state: weights.filter(({ name }) => carried.has(name)),
    operators: new Set(operators.map((operator) => textOf(childOf(operator, TYPE)))),
    hasChannelsLast: operators.some(takesChannelsLast),
  };
}
