// The ways in which an input is damaged. An edit is a name and three numbers, so that fast-check can shrink it.
import fc from "fast-check";

const SCALE = 2 ** 16;
const WIDE = [2n ** 31n, 2n ** 32n, 2n ** 53n, 2n ** 63n, 2n ** 64n];
const BOUNDARIES = [1n, 4n, 16n, 128n, 256n, 2n ** 14n, 2n ** 15n, 2n ** 16n, 2n ** 24n, ...WIDE].flatMap((edge) => [
  edge - 1n,
  edge,
  edge + 1n,
]);
const NUMERALS = [...BOUNDARIES.map(String), ..."-1 -0 0.5 1e9 1e308 1e999 -1e-999 0x10 010 NaN inf".split(" ")];
const MARKS = [..."{}[]<>()\"'\\,:;=#-+. \t\r\n\0", "\r\n", "\ufeff", "\u2028", "\u3000", "：", "😀", "\\u", "\\ud800"];
const INHERITED = ["__proto__", "constructor", "toString", "length"];
const JSON_VALUES = [
  ...[null, true, false, "", "x", "\0", "\ud800", "x".repeat(5000), ...INHERITED, [], {}, [[]], [null], [{}]],
  ...[0, 1, 2, 3, -1, 0.5, 255, 2 ** 24, 2 ** 31, 2 ** 32, 2 ** 53, 1e300, "1", [0], [1, 1], [0, 2 ** 52], [2 ** 24]],
];

const pickFrom = (list, choice) => list[choice % list.length];
/** `where` runs from the first to the last as it grows, so a smaller one is a simpler edit. */
const placeIn = (length, where) => Math.floor((length * where) / SCALE);

function replace(bytes, at, count, ...pieces) {
  return Buffer.concat([
    bytes.subarray(0, at),
    ...pieces.map((piece) => Buffer.from(piece)),
    bytes.subarray(at + count),
  ]);
}

function varint(value) {
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];
}

/** Puts a number of 1, 2, 4 or 8 bytes in place of the one that is there. */
function rewriteNumber(bytes, { at, size }, change) {
  const [width, word] = [2 ** (size % 4), Buffer.alloc(8)];
  const start = size & 4 && size & 8 ? at : at - (at % width);
  word.set(bytes.subarray(start, start + width));
  word.writeBigUInt64LE(BigInt.asUintN(64, change(word.readBigUInt64LE(), start)));
  return replace(bytes, start, width, word.subarray(0, width)).subarray(0, bytes.length);
}

function rewriteMatch(bytes, pattern, where, change) {
  const matches = [...bytes.toString("latin1").matchAll(pattern)];
  const match = matches[placeIn(matches.length, where)];
  return match ? replace(bytes, match.index, match[0].length, change(Buffer.from(match[0], "latin1"))) : bytes;
}

function* membersOf(holder) {
  for (const [key, value] of Object.entries(holder)) {
    yield [holder, key];
    if (typeof value === "object" && value !== null) yield* membersOf(value);
  }
}

function jsonIn(bytes) {
  try {
    return [JSON.parse(bytes.toString())];
  } catch {
    return undefined;
  }
}

/** `change` gets one value's holder and key, and a value from another sample. What is not JSON is left alone. */
const inJson = (change) => (bytes, edit) => {
  const root = bytes.length < 20_000 && jsonIn(bytes);
  if (!root) return bytes;
  const [members, others] = [root, jsonIn(edit.other) ?? [null]].map((holder) => [...membersOf(holder)]);
  const [holder, key] = pickFrom(others, edit.choice);
  change(...members[placeIn(members.length, edit.where)], { ...edit, foreign: holder[key] });
  return Buffer.from(JSON.stringify(root[0] ?? null));
};

/** Plain assignment would take "__proto__" for the prototype. */
const define = (holder, key, value) =>
  Object.defineProperty(holder, key, { value, enumerable: true, configurable: true });

const BYTES = {
  flip: (bytes, { at, choice }) => replace(bytes, at, 1, [bytes[at] ^ (1 << (choice % 8))]),
  byte: (bytes, { at, choice }) => replace(bytes, at, 1, [choice % 256]),
  truncate: (bytes, { at }) => bytes.subarray(0, at),
  remove: (bytes, { at, size }) => replace(bytes, at, size + 1),
  insert: (bytes, { at, size, choice }) => replace(bytes, at, 0, Buffer.alloc(size + 1, choice % 256)),
  repeat: (bytes, { at, size, choice }) =>
    replace(bytes, at, 0, ...Array(pickFrom([1, 2, 17, 300, 3000], choice)).fill(bytes.subarray(at, at + 1 + size))),
  splice: (bytes, { at, size, choice, other }) =>
    replace(bytes, at, size % 2 ? bytes.length : size, other.subarray(placeIn(other.length, choice))),
};

const BINARY = {
  boundary: (bytes, edit) => rewriteNumber(bytes, edit, () => pickFrom(BOUNDARIES, edit.choice)),
  nudge: (bytes, edit) => rewriteNumber(bytes, edit, (value) => value + BigInt((edit.choice % 17) - 8)),
  /** An offset or a length that ends at about the end. */
  reach: (bytes, edit) =>
    rewriteNumber(bytes, edit, (_, start) => BigInt(bytes.length - start + 4 - (edit.choice % 16))),
  varint: (bytes, { at, size, choice }) => replace(bytes, at, size % 3, varint(pickFrom(BOUNDARIES, choice))),
};

const TEXT = {
  mark: (bytes, { at, size, choice }) => replace(bytes, at, size % 2, pickFrom(MARKS, choice)),
  token: (bytes, { where, choice, tokens }) =>
    rewriteMatch(bytes, /\s|$/g, where, (space) => ` ${pickFrom(tokens, choice)}${space}`),
  word: (bytes, { where, choice, tokens }) => rewriteMatch(bytes, /[\w.]+/g, where, () => pickFrom(tokens, choice)),
  numeral: (bytes, { where, choice }) => rewriteMatch(bytes, /\b\d[\d.]*/g, where, () => pickFrom(NUMERALS, choice)),
  line: (bytes, { where, size }) =>
    rewriteMatch(bytes, /.+\n?/g, where, (line) => Buffer.concat(Array(size % 3).fill(line))),
};

const JSON_TREE = {
  value: inJson((holder, key, { choice }) => define(holder, key, pickFrom(JSON_VALUES, choice))),
  name: inJson((holder, key, { choice, tokens }) => define(holder, key, pickFrom(tokens, choice))),
  graft: inJson((holder, key, { foreign }) => define(holder, key, foreign)),
  drop: inJson((holder, key) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key])),
  nest: inJson((holder, key, { size }) => {
    for (let depth = pickFrom([1, 1, 2, 40], size); depth > 0; depth--) define(holder, key, [holder[key]]);
  }),
  add: inJson((holder, key, { size, choice, tokens }) =>
    Array.isArray(holder)
      ? holder.push(holder[key])
      : define(holder, pickFrom(tokens, choice), size % 2 ? holder[key] : pickFrom(JSON_VALUES, size >> 1)),
  ),
};

const MUTATIONS = { ...BYTES, ...BINARY, ...TEXT, ...JSON_TREE };
const FAMILIES = { binary: [BINARY, BINARY], text: [TEXT, TEXT], json: [JSON_TREE, JSON_TREE, JSON_TREE, TEXT] };

/** `forms` are among "binary", "text" and "json". */
export function editOf(forms) {
  const names = [BYTES, ...forms.flatMap((form) => FAMILIES[form])].flatMap(Object.keys);
  const number = fc.noBias(fc.nat(SCALE - 1));
  return fc.record({
    name: fc.noBias(fc.constantFrom(...names)),
    part: number,
    where: number,
    size: fc.noBias(fc.nat(63)),
    choice: number,
  });
}

/** `other` is another sample, and `tokens` are the format's own words. `bytes` stay as they are. */
export function mutate(bytes, edit, other, tokens) {
  const context = { ...edit, at: placeIn(bytes.length, edit.where), other, tokens: [...tokens, ...INHERITED] };
  return MUTATIONS[edit.name](bytes, context);
}
