// Ways to tamper with one place in a call's arguments. None changes what the right answer is.
import fc from "fast-check";
import { Tensor } from "../../../src/mod.ts";

/** Under these, any number may be valid, and so would change the answer. */
const REAL_KEYS =
  /^(timeout|priority|requestId|scale|zeroPoint|mean|varReci|matrix|x|y|score|classIndex|minScore|value|angle|temperature|topP|maxTokens)$/;
const ENOUGH_READS = 200_000;
const SHADOWED = ["length", "byteLength", "byteOffset", "buffer", "shape", "data", "dtype", "layout", "constructor"];
const METHODS = ["subarray", "slice", "set", "fill", "map", "every", "transfer", "toLayout", "close", Symbol.iterator];

const valueLists = new WeakSet();
/** Marks an array or a record whose numbers are values, and not sizes. */
export function plainValues(values) {
  valueLists.add(values);
  return values;
}

/** `action`, after `first`. */
export function preceded(first, action) {
  return (...args) => {
    first();
    return action(...args);
  };
}

export const pick = (list, at) => list[at % list.length];
const isView = (value) => ArrayBuffer.isView(value);
const isBuffer = (value) => value instanceof ArrayBuffer;
const isPlain = (value) => Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);

/** Whatever the array says that it is. */
export const bufferOf = (array) => Reflect.get(Uint8Array.prototype, "buffer", array);

/** A resizable one shrinks instead, and a shared one stays. */
export function detach(buffer) {
  if (!isBuffer(buffer) || buffer.detached) return;
  if (buffer.resizable) buffer.resize(0);
  else ArrayBuffer.prototype.transfer.call(buffer, 0);
}

function detached(array) {
  const copy = new array.constructor(array);
  detach(copy.buffer);
  return copy;
}

function cyclic(value) {
  value[Array.isArray(value) ? 0 : "inner"] = value;
  return value;
}

const tagged = (tag, more) => ({ [Symbol.toStringTag]: tag, isJunk: true, ...more });
const withLength = (array, length) =>
  new Proxy([...array], { get: (to, key) => (key === "length" ? length : to[key]) });

/** What cannot stand for `value`. */
function junkFor(value, isReal) {
  const coerced = [() => Symbol("junk"), () => ({ [Symbol.toPrimitive]: () => value, valueOf: () => value })];
  const sizes = [Number.NaN, -2, 0.5, 2 ** 53, 1e300, Number.NEGATIVE_INFINITY, "1", 1n].map((size) => () => size);
  if (typeof value === "bigint") return coerced;
  if (typeof value === "number") return isReal ? coerced : [...coerced, ...sizes];
  if (typeof value === "function") return [() => Symbol("junk"), () => 7, () => []];
  if (typeof value !== "object") return [...coerced, () => Object(value), () => cyclic([]), () => tagged(Symbol())];
  if (Array.isArray(value))
    return [
      () => Symbol("junk"),
      () => new Array(2 ** 32 - 1),
      () => cyclic([...value]),
      ...[Number.NaN, -1, 2 ** 53, 1.5, Symbol("length")].map((length) => () => withLength(value, length)),
    ];
  if (isPlain(value)) return [() => Symbol("junk"), () => 7, () => tagged("Map", { [Symbol.iterator]: 1 })];
  const fakes = [
    () => Symbol("junk"),
    () => Object.create(Object.getPrototypeOf(value)),
    () => tagged("ArrayBuffer", { byteLength: 8, length: 2 ** 53 }),
    () => tagged("Map"),
  ];
  // A Map's own methods fail on one that has only its prototype, which is then the language's error.
  if (value instanceof Map) return fakes.toSpliced(1, 1);
  if (value instanceof URL || value instanceof AbortSignal) return fakes;
  return [...fakes, () => new Proxy(value, {}), ...(isView(value) && value.length ? [() => detached(value)] : [])];
}

/** Defines properties on the object itself, until `twist.undo` is called. */
function shadow(object, keys, get, undo) {
  for (const key of keys.filter((key) => key in object && !Object.hasOwn(object, key))) {
    Object.defineProperty(object, key, { get: () => get(key), configurable: true });
    undo?.push(() => delete object[key]);
  }
  return object;
}

const LIES = { buffer: new ArrayBuffer(8), shape: [1, 1], data: Float32Array.of(9), dtype: "int8", layout: "NHWC" };

/** Its sizes and methods say anything but the truth. */
export function lying(object, undo, size = 2 ** 31) {
  const lie = (key) => (METHODS.includes(key) ? () => new ArrayBuffer(8) : (LIES[key] ?? size));
  return shadow(object, [...SHADOWED, ...METHODS], lie, undo);
}

export function copyOn(buffer, array, ...place) {
  const copy = new array.constructor(buffer, ...place);
  copy.set(array);
  return copy;
}

/** What must be taken exactly as `value` is. */
function disguisesFor(value, undo) {
  if (isView(value)) {
    const size = value.byteLength;
    return [
      () => lying(copyOn(new ArrayBuffer(size), value)),
      () => lying(copyOn(new ArrayBuffer(size), value), undefined, 1),
      () => copyOn(lying(new ArrayBuffer(size), undefined, 0), value),
      () => new (class extends value.constructor {})(value),
      () => copyOn(new SharedArrayBuffer(size), value),
      () => copyOn(new SharedArrayBuffer(size, { maxByteLength: size + 64 }), value),
      () => copyOn(new ArrayBuffer(size, { maxByteLength: size + 64 }), value),
      () => copyOn(new ArrayBuffer(size + 24), value, 8, value.length),
    ];
  }
  if (isBuffer(value)) return [0, 2 ** 31].map((size) => () => lying(value.slice(), undefined, size));
  if (value instanceof Tensor) return [() => lying(value, undo)];
  if (!isPlain(value)) return [() => value];
  const copy = Array.isArray(value) ? [...value] : Object.assign(Object.create(null), value);
  return [() => Object.freeze(copy), () => new Proxy(copy, {})];
}

/** An array whose iterator never ends, or a record whose fields are inherited. */
function oddity(value, isArgument, onFault) {
  if (!Array.isArray(value)) return isArgument && isPlain(value) ? Object.create(value) : value;
  function* endless() {
    for (let at = 0; at < ENOUGH_READS; at++) yield value[at % value.length];
    onFault(new Error("An array was read through its iterator, with no limit"));
  }
  return Object.assign([...value], { [Symbol.iterator]: endless });
}

/** Calls `onTouch` whenever anything is asked of `value` that JavaScript can answer. */
function trapped(value, onTouch, undo) {
  const passOn = (object) => preceded(onTouch, (key) => Reflect.get(Object.getPrototypeOf(object), key, object));
  if (isPlain(value)) {
    const traps = new Proxy({}, { get: preceded(onTouch, (_, trap) => Reflect[trap]) });
    return new Proxy(Array.isArray(value) ? [...value] : { ...value }, traps);
  }
  if (value instanceof AbortSignal) {
    const member = (key) => (typeof value[key] === "function" ? value[key].bind(value) : value[key]);
    return new Proxy({}, { get: preceded(onTouch, (_, key) => member(key)) });
  }
  if (typeof value !== "object") return value;
  if (isView(value)) shadow(value.buffer, ["byteLength"], passOn(value.buffer), undo);
  return shadow(value, [...SHADOWED, Symbol.toStringTag], passOn(value), undo);
}

/** Every path into the arguments, with only the ends of a long array. */
function pathsIn(value, path = [], isReal = false) {
  if (value === undefined || value === null) return [];
  const all = isPlain(value) ? Object.keys(value) : [];
  const keys = Array.isArray(value) && all.length > 4 ? [all[0], all.at(-1)] : all;
  const below = keys.flatMap((key) =>
    pathsIn(value[key], [...path, key], isReal || valueLists.has(value) || REAL_KEYS.test(key)),
  );
  return path.length > 0 ? [{ path, value, isReal }, ...below] : below;
}

/** A copy of the containers on the path, in which the last has this property. */
function replaced(value, [key, ...rest], property) {
  const copy = Array.isArray(value) ? [...value] : { ...value };
  const inner = rest.length > 0 ? { value: replaced(value[key], rest, property) } : property;
  return Object.defineProperty(copy, key, inner);
}

/**
 * `hooks` has `meddle()`, `thrown()` and `onFault(error)`. The result's `mayFail` is whether a clear error is then as
 * good as the answer, and its `undo` is to be called once the call has returned.
 */
export function applyTwist(args, { kind, at, after, choice }, hooks) {
  const places = kind === "none" ? [] : pathsIn(args);
  const undo = [];
  if (places.length === 0) return { args, undo, mayFail: false, text: "as it is" };
  const { path, value, isReal } = pick(places, at);
  const junk = () => pick(junkFor(value, isReal), choice)();
  let touches = 0;
  const when = (action) => () => touches++ === after && action();
  const fail = () => {
    throw hooks.thrown();
  };
  const reading = (onTouch) =>
    path.length > 1 && (choice % 2 || typeof value !== "object")
      ? { get: preceded(onTouch, () => value) }
      : { value: trapped(value, onTouch, undo) };
  const property = {
    disguise: () => ({ value: pick(disguisesFor(value, undo), choice)() }),
    junk: () => ({ value: junk() }),
    oddity: () => ({ value: oddity(value, path.length === 1, hooks.onFault) }),
    fickle: () => ({ get: () => (touches++ === after % 3 ? junk() : value) }),
    throws: () => reading(when(fail)),
    meddles: () => reading(when(hooks.meddle)),
  }[kind]();
  const mayFail = !["disguise", "meddles"].includes(kind);
  return { args: replaced(args, path, property), undo, mayFail, text: `${kind} at ${path.join(".")}` };
}

export const anyNumber = fc.noBias(fc.nat(9999));

export const twists = fc.record({
  kind: fc.constantFrom("none", "none", "disguise", "junk", "junk", "oddity", "fickle", "throws", "meddles", "meddles"),
  at: anyNumber,
  after: fc.oneof(fc.constant(0), fc.nat(3), fc.noBias(fc.nat(16))),
  choice: anyNumber,
});

export const NO_TWIST = { kind: "none" };
