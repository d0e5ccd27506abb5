// Reads protobuf's text format by a schema, and keeps each field's line for the errors that callers find later.
import { type ErrorCode, invalid, show, TenonError } from "./error.ts";
import { nearestName } from "./spelling.ts";
import { decodeText } from "./text.ts";
import { bytesOf, describeToken, floatOf, integerOf, type Token, Tokens } from "./text-proto-tokens.ts";

interface Scalars {
  bool: boolean;
  int32: number;
  uint32: number;
  int64: bigint;
  uint64: bigint;
  /** Also for a double: the value is not rounded to 32 bits. */
  float: number;
  string: string;
  bytes: Uint8Array;
}

type Enumerators = Readonly<Record<string, number>>;
type FieldType = keyof Scalars | { readonly enum: Enumerators } | { readonly message: Schema };

/** Each field's type, in brackets if it is repeated. A message can contain itself through a getter. */
export interface Schema {
  readonly [name: string]: FieldType | readonly [FieldType];
}

export interface Field<Value = unknown> {
  readonly name: string;
  readonly value: Value;
  /** Lines count from 1. This is the line of the field's name or, in a [list], of its value. */
  readonly line: number;
}

type ValueOf<Type> = Type extends keyof Scalars
  ? Scalars[Type]
  : Type extends { enum: infer Names }
    ? keyof Names
    : Type extends { message: infer Inner }
      ? Message<Inner>
      : never;

/** It has no prototype, and only the fields that were given a value. An enum's value is its name. */
export type Message<S> = {
  readonly [Name in keyof S]?: S[Name] extends readonly [infer Type]
    ? readonly Field<ValueOf<Type>>[]
    : Field<ValueOf<S[Name]>>;
};

/** The schema of a message that can hold anything, none of which is kept. */
export const UNREAD: Schema = {};

type Place = Pick<Field, "name" | "line">;
type Fields = Record<string, Field | Field[] | undefined>;

/** The limit counts bytes, or a string's UTF-16 units. */
const LONGEST_TEXT = 1 << 20;
const DEEPEST_NESTING = 100;
const MOST_TYPING_SLIPS = 3;
const INTEGER_RANGES = {
  int32: [-0x8000_0000n, 0x7fff_ffffn],
  uint32: [0n, 0xffff_ffffn],
  int64: [-0x8000_0000_0000_0000n, 0x7fff_ffff_ffff_ffffn],
  uint64: [0n, 0xffff_ffff_ffff_ffffn],
} as const;

/** `problem` continues a sentence that starts with the field's name. */
export function fieldError({ name, line }: Place, problem: string, code: ErrorCode = "INVALID_ARGUMENT"): TenonError {
  return new TenonError(code, `line ${line}: ${name} ${problem}`);
}

export function repeatError(first: Place, second: Place): TenonError {
  return fieldError(second, `can be given only once, and is already on line ${first.line}`);
}

function unknownField({ text, line, isSecret }: Token, schema: Schema, parent: Place | undefined): TenonError {
  const known = Object.keys(schema);
  const meant = nearestName(text, known, Math.min(MOST_TYPING_SLIPS, text.length / 2));
  const advice = meant ? `did you mean ${meant}?` : `it takes ${known.join(", ") || "none"}`;
  const owner = parent ? `the ${parent.name} of line ${parent.line}` : "the top level";
  return invalid(`line ${line}: ${owner} has no ${isSecret ? "such field" : `field ${show(text)}`}; ${advice}`);
}

function readBytes(tokens: Tokens, place: Place): Uint8Array {
  const literals: number[][] = [];
  do {
    const token = tokens.take();
    if (token.kind !== "string") throw fieldError(place, `must be a string in quotes, got ${describeToken(token)}`);
    const bytes = bytesOf(token.text);
    if (!bytes) throw fieldError(place, `has a bad escape in ${describeToken(token)}; a backslash is written \\\\`);
    literals.push(bytes);
  } while (tokens.peek().kind === "string");
  return Uint8Array.from(literals.flat());
}

function readString(tokens: Tokens, place: Place): string {
  const bytes = readBytes(tokens, place);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw fieldError(place, "has escaped bytes that are not UTF-8");
  }
}

/** A value that is written with no quotes. */
function readBare(tokens: Tokens, type: "bool" | "float" | keyof typeof INTEGER_RANGES | Enumerators, place: Place) {
  const negative = tokens.skip("-");
  const token = tokens.take();
  const word = negative ? `-${token.text}` : token.text;
  const refuse = (wanted: string): never => {
    const shown =
      negative && token.kind === "number" && !token.isSecret
        ? show(word)
        : `${negative ? '"-" and ' : ""}${describeToken(token)}`;
    const where = token.line === place.line || token.kind === "end" ? "" : ` on line ${token.line}`;
    throw fieldError(place, `must be ${wanted}, got ${shown}${where}`);
  };
  if (type === "float") return (negative ? -1 : 1) * (floatOf(token.text) ?? refuse("a decimal number"));
  const magnitude = integerOf(token.text);
  const integer = negative && magnitude ? -magnitude : magnitude;
  if (type === "bool") {
    if (/^(?:[Tt]rue|t)$/.test(word) || integer === 1n) return true;
    if (/^(?:[Ff]alse|f)$/.test(word) || integer === 0n) return false;
    return refuse("true or false");
  }
  if (typeof type === "object") {
    const names = Object.keys(type);
    return (
      names.find((name) => name === word || type[name] === Number(integer)) ?? refuse(`one of ${names.join(", ")}`)
    );
  }
  const [least, most] = INTEGER_RANGES[type];
  if (integer === undefined) return refuse(`a whole number (${type})`);
  if (integer < least || integer > most) return refuse(`a whole number from ${least} to ${most}`);
  return type.endsWith("64") ? integer : Number(integer);
}

function skipMessage(tokens: Tokens, place: Place, closer: string): object {
  for (let depth = 1; depth > 0; ) {
    if (tokens.skip("{") || tokens.skip("<")) depth++;
    else if (tokens.skip("}") || tokens.skip(">")) depth--;
    else if (tokens.take().kind === "end") throw fieldError(place, `has no closing "${closer}"`);
  }
  return {};
}

function readValue(tokens: Tokens, type: FieldType, place: Place, depth: number): unknown {
  if (type === "string") return readString(tokens, place);
  if (type === "bytes") return readBytes(tokens, place);
  if (typeof type === "string") return readBare(tokens, type, place);
  if ("enum" in type) return readBare(tokens, type.enum, place);
  const closer = tokens.skip("{") ? "}" : tokens.skip("<") ? ">" : undefined;
  if (!closer) throw fieldError(place, `must be a block in { }, got ${describeToken(tokens.peek())}`);
  if (depth === DEEPEST_NESTING)
    throw fieldError(place, `is nested more than ${DEEPEST_NESTING} blocks deep`, "LIMIT_EXCEEDED");
  if (type.message === UNREAD) return skipMessage(tokens, place, closer);
  return readFields(tokens, type.message, { ...place, closer }, depth + 1);
}

/** Reads on from after the "[". */
function readList(tokens: Tokens, type: FieldType, place: Place, depth: number): Field[] {
  const items: Field[] = [];
  if (tokens.skip("]")) return items;
  do {
    const item = { name: place.name, line: tokens.peek().line };
    items.push({ ...item, value: readValue(tokens, type, item, depth) });
  } while (tokens.skip(","));
  if (tokens.skip("]")) return items;
  throw fieldError(place, `needs "," or "]" in its list, got ${describeToken(tokens.peek())}`);
}

/** Reads on from after the field's name. */
function readField(tokens: Tokens, declared: Schema[string], place: Place, depth: number, fields: Fields): void {
  const repeated = Array.isArray(declared);
  const type: FieldType = repeated ? declared[0] : declared;
  const earlier = fields[place.name];
  if (earlier && !Array.isArray(earlier)) throw repeatError(earlier, place);
  if (!tokens.skip(":") && !(typeof type === "object" && "message" in type))
    throw fieldError(place, `must be followed by ":", got ${describeToken(tokens.peek())}`);
  const isList = tokens.skip("[");
  if (isList && !repeated) throw fieldError(place, "takes one value, not a list");
  const items = isList
    ? readList(tokens, type, place, depth)
    : [{ ...place, value: readValue(tokens, type, place, depth) }];
  if (earlier) for (const item of items) earlier.push(item);
  else if (items.length > 0) fields[place.name] = repeated ? items : items[0];
}

/** Reads up to the message's closer or, at the top level, the end. */
function readFields(tokens: Tokens, schema: Schema, parent?: Place & { closer: string }, depth = 0): Fields {
  const fields: Fields = Object.create(null);
  let previous: string | undefined;
  while (parent ? !tokens.skip(parent.closer) : tokens.peek().kind !== "end") {
    const token = tokens.take();
    if (parent && token.kind === "end") throw fieldError(parent, `has no closing "${parent.closer}"`);
    if (token.kind !== "word") {
      const wanted = `a field's name${parent ? ` or the "${parent.closer}" of ${parent.name}` : ""}`;
      const after = previous ? ` after ${previous}` : "";
      throw invalid(`line ${token.line}: expected ${wanted}${after}, got ${describeToken(token)}`);
    }
    if (!Object.hasOwn(schema, token.text)) throw unknownField(token, schema, parent);
    readField(tokens, schema[token.text], { name: token.text, line: token.line }, depth, fields);
    if (!tokens.skip(",")) tokens.skip(";");
    previous = token.text;
  }
  return fields;
}

/**
 * Takes linear time. More than 1 MiB, or messages more than 100 deep, is LIMIT_EXCEEDED. No error quotes what may be the
 * value of a field whose name `secretNames` finds.
 */
export function readTextProto<const S extends Schema>(
  source: string | Uint8Array,
  schema: S,
  secretNames?: RegExp,
): Message<S> {
  if (typeof source !== "string" && !(source instanceof Uint8Array))
    throw invalid(`A config must be a string or a Uint8Array, got ${show(source)}`);
  if (source.length > LONGEST_TEXT)
    throw new TenonError("LIMIT_EXCEEDED", `A config can be ${LONGEST_TEXT} bytes at most, got ${source.length}`);
  return readFields(
    new Tokens(typeof source === "string" ? source : decodeText(source), secretNames),
    schema,
  ) as Message<S>;
}
