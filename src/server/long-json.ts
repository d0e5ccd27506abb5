// Splits a long JSON request into parts that are each quick to parse: its inputs' long arrays, in pieces, and the rest.
import { parseJson } from "../api/protocol/json.ts";
import { concatenate } from "../api/protocol/message.ts";
import { invalid, TenonError } from "../base/error.ts";
import { MAX_RANK } from "../ffi/abi.ts";
import { nextTurn } from "./slices.ts";

/** Parsing this much takes about a millisecond. */
export const JSON_PIECE: number = 64 * 1024;
const SCANNED_IN_A_TURN = 512 * 1024;
/** A shorter array stays in the rest. */
const LONG_ARRAY = 1024;
/** A run copies its tensors in one step, which for more than these would hold up a health check. */
const MAX_VALUES = 2 ** 22;
const MAX_REST = 1024 * 1024;
/** With more, their stand-ins would make the rest long. */
const MAX_LONG_ARRAYS = 4096;
/** A piece ends at a comma, so only a string makes one this long. */
const MAX_PIECE = 8 * 1024 * 1024;
/** The request, its "inputs" and one of those are around a tensor's data. */
const ENTRY_DEPTH = 3;
const MAX_DEPTH = 2 * MAX_RANK;

const [QUOTE, BACKSLASH, COMMA, COLON, SPACE] = Array.from('"\\,: ', (text) => text.charCodeAt(0));
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Array.from("[]{}", (text) => text.charCodeAt(0));
const encoder = new TextEncoder();
const DATA_KEY = encoder.encode('"data"');

/** A comma between two pieces, and how many arrays are open there. */
type Cut = readonly [at: number, depth: number];

export class LongArray {
  /** For each level of nesting, the length of its arrays. */
  readonly lengths: number[] = [];
  /** Whether all its values are at one depth, and each level's arrays have one length. */
  isRegular = true;
  readonly start: number;
  end = 0;
  readonly cuts: Cut[] = [];

  constructor(start: number) {
    this.start = start;
  }

  /** Gives the values a piece at a time, flat. */
  *pieces(json: Uint8Array): Generator<unknown[]> {
    let [from, opened] = [this.start, 0];
    for (const [at, depth] of [...this.cuts, [this.end, 0]]) {
      if (at - from > MAX_PIECE) throw tooLong(`a value of more than ${MAX_PIECE} bytes`);
      const [before, after] = [encoder.encode("[".repeat(opened)), encoder.encode("]".repeat(depth))];
      const values = parseJson(concatenate([before, json.subarray(from, at), after])) as unknown[];
      yield this.lengths.length > 1 ? values.flat(MAX_DEPTH) : values;
      [from, opened] = [at + 1, depth];
    }
  }
}

function tooLong(what: string): TenonError {
  return new TenonError("LIMIT_EXCEEDED", `The JSON has ${what}; so much must travel as binary data, in a tensor`);
}

const tooMuchBeside = () => tooLong(`more than ${MAX_REST} bytes beside its inputs' data`);

/** Finds the long arrays. The syntax is left to the parsing of the parts. */
class Scanner {
  readonly arrays: LongArray[] = [];
  readonly #json: Uint8Array;
  readonly #commas = new Uint32Array(MAX_DEPTH + 1);
  /** For each open array, how many of its items are arrays. */
  readonly #rows = new Uint32Array(MAX_DEPTH + 1);
  #array: LongArray | undefined;
  #depth = 0;
  #isInString = false;
  #isEscaped = false;
  /** The latest byte that is not a space, and where the latest string began. */
  #previous = 0;
  #stringAt = 0;
  #nextCut = 0;
  #values = 0;
  #arrayBytes = 0;

  constructor(json: Uint8Array) {
    this.#json = json;
  }

  scan(from: number, to: number): void {
    const json = this.#json;
    for (let at = from; at < to; at++) {
      const byte = json[at];
      if (this.#isInString) {
        this.#isInString = this.#isEscaped || byte !== QUOTE;
        this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      } else if (byte > SPACE) {
        if (byte === COMMA) this.#noteComma(at);
        else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) this.#open(at);
        else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) this.#close(at);
        else if (byte === QUOTE) {
          this.#isInString = true;
          this.#stringAt = at;
        }
        this.#previous = byte;
      }
    }
    if (this.#values > MAX_VALUES) throw tooLong(`more than ${MAX_VALUES} values`);
    if ((this.#array?.start ?? to) - this.#arrayBytes > MAX_REST) throw tooMuchBeside();
    if (to === json.length && this.#array) throw invalid("The body is not JSON: it ends inside an input's data");
  }

  #noteComma(at: number): void {
    if (!this.#array) return;
    this.#values++;
    this.#commas[this.#depth]++;
    if (at < this.#nextCut) return;
    this.#array.cuts.push([at, this.#depth - ENTRY_DEPTH]);
    this.#nextCut = at + JSON_PIECE;
  }

  #open(at: number): void {
    const json = this.#json;
    const isMember = this.#depth === ENTRY_DEPTH && this.#previous === COLON && json[at] === OPEN_ARRAY;
    if (isMember && DATA_KEY.every((byte, index) => json[this.#stringAt + index] === byte)) {
      this.#array = new LongArray(at);
      this.#nextCut = at + JSON_PIECE;
    }
    if (++this.#depth > MAX_DEPTH)
      throw new TenonError("LIMIT_EXCEEDED", `The JSON has more than ${MAX_DEPTH} levels of nesting`);
    this.#rows[this.#depth - 1]++;
    this.#commas[this.#depth] = this.#rows[this.#depth] = 0;
  }

  #close(at: number): void {
    const array = this.#array;
    const depth = this.#depth--;
    if (!array) return;
    const length = this.#previous === OPEN_ARRAY ? 0 : this.#commas[depth] + 1;
    const level = depth - ENTRY_DEPTH - 1;
    // The first array to close sets the depth of the values.
    if (level >= array.lengths.length && array.lengths.length > 0) array.isRegular = false;
    if ((array.lengths[level] ??= length) !== length) array.isRegular = false;
    if (this.#rows[depth] !== (level === array.lengths.length - 1 ? 0 : length)) array.isRegular = false;
    if (this.#depth > ENTRY_DEPTH) return;
    this.#array = undefined;
    array.end = at + 1;
    if (array.end - array.start < LONG_ARRAY) return;
    if (this.arrays.push(array) > MAX_LONG_ARRAYS) throw tooLong(`more than ${MAX_LONG_ARRAYS} long inputs`);
    this.#arrayBytes += array.end - array.start;
  }
}

/** These arrays are no input's data, so they count with the rest, and nothing else has checked their syntax. */
export function checkUnread(json: Uint8Array, arrays: readonly LongArray[]): void {
  if (arrays.reduce((total, { start, end }) => total + end - start, 0) > MAX_REST) throw tooMuchBeside();
  for (const { start, end } of arrays) parseJson(json.subarray(start, end));
}

/** In `rest`, each long array has been replaced by its key in `arrays`. */
export async function splitJson(json: Uint8Array): Promise<{ rest: unknown; arrays: Map<unknown, LongArray> }> {
  const scanner = new Scanner(json);
  for (let at = 0; at < json.length; at += SCANNED_IN_A_TURN) {
    await nextTurn();
    scanner.scan(at, Math.min(at + SCANNED_IN_A_TURN, json.length));
  }
  // No client can write a key by chance or design.
  const prefix = crypto.randomUUID();
  const arrays = new Map(scanner.arrays.map((array, index) => [prefix + index, array]));
  const parts: Uint8Array[] = [];
  let from = 0;
  for (const [key, { start, end }] of arrays) {
    parts.push(json.subarray(from, start), encoder.encode(`"${key}"`));
    from = end;
  }
  return { rest: parseJson(concatenate([...parts, json.subarray(from)])), arrays };
}
