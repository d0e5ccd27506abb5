// JSON as the protocol's peers write it: with bare NaN and Infinity, and integers that a double cannot hold.
import { invalid, messageOf, TenonError } from "../../base/error.ts";
import { MAX_RANK } from "../../ffi/abi.ts";

/** A tensor of the highest rank, written nested, with room for what is around it. */
const MAX_DEPTH = 2 * MAX_RANK;
/** These three bound the parser's time and memory, which the text's length alone does not. */
export const MAX_VALUES: number = 2 ** 24;
const MAX_ARRAYS = 2 ** 22;
const MAX_MEMBERS = 2 ** 16;
/** With fewer, any integer is exact as a double. */
const WIDE_DIGITS = 16;

const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, ZERO, NINE] = Array.from('"\\,:-09', (text) => text.charCodeAt(0));
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, N, I] = Array.from("[]{}NI", (text) => text.charCodeAt(0));
const IS_IN_WORD = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w.+-]/.test(String.fromCharCode(byte))));

const decoder = new TextDecoder("utf-8", { fatal: true });

function tooMany(limit: number, things: string): TenonError {
  return new TenonError("LIMIT_EXCEEDED", `The JSON has more than ${limit} ${things}`);
}

export function tooManyValues(): TenonError {
  return tooMany(MAX_VALUES, "values; tensors this large must travel as binary data");
}

function needsQuotes(bytes: Uint8Array, start: number, end: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (bytes[first] === N || bytes[first] === I)
    return end - first <= 8 && /^(NaN|Infinity)$/.test(String.fromCharCode(...bytes.subarray(first, end)));
  if (end - first < WIDE_DIGITS) return false;
  for (let at = first; at < end; at++) if (bytes[at] < ZERO || bytes[at] > NINE) return false;
  return true;
}

/** Checks the limits, and returns where quotes must go for JSON.parse to lose nothing. The syntax is left to that. */
function survey(bytes: Uint8Array): number[] {
  const quotes: number[] = [];
  let [depth, values, arrays, members] = [0, 0, 0, 0];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (IS_IN_WORD[byte]) {
      const start = at;
      while (at + 1 < bytes.length && IS_IN_WORD[bytes[at + 1]]) at++;
      if (needsQuotes(bytes, start, at + 1) && quotes.push(start, at + 1) > 2 * MAX_VALUES) throw tooManyValues();
    } else if (byte === COMMA) {
      if (++values > MAX_VALUES) throw tooManyValues();
    } else if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      depth--;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT || byte === COLON) {
      if (byte !== COLON && ++depth > MAX_DEPTH) throw tooMany(MAX_DEPTH, "levels of nesting");
      if (byte === OPEN_ARRAY && ++arrays > MAX_ARRAYS) throw tooMany(MAX_ARRAYS, "arrays; write the data flat");
      if (byte !== OPEN_ARRAY && ++members > MAX_MEMBERS) throw tooMany(MAX_MEMBERS, "objects and keys");
    }
  }
  return quotes;
}

function withQuotes(bytes: Uint8Array, quotes: readonly number[]): Uint8Array {
  const quoted = new Uint8Array(bytes.length + quotes.length);
  for (let at = 0, added = 0; at <= bytes.length; at++) {
    if (at === quotes[added]) quoted[at + added++] = QUOTE;
    if (at < bytes.length) quoted[at + added] = bytes[at];
  }
  return quoted;
}

/** NaN, the infinities and integers of 16 digits or more come out as strings. */
export function parseJson(bytes: Uint8Array): unknown {
  const quotes = survey(bytes);
  try {
    return JSON.parse(decoder.decode(quotes.length > 0 ? withQuotes(bytes, quotes) : bytes));
  } catch (error) {
    throw invalid(`The body is not JSON in UTF-8: ${messageOf(error).slice(0, 200)}`);
  }
}
