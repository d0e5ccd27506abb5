// A graph under construction, which knows the shape of each of its values in each of the runs to come.
//
// A dimension is a number if it is fixed. An open one is named for its size in each run, as in "s5_1_4", and one that
// the data decides starts with "k".
import { arrayOf } from "../zoo/answers.ts";

/** The runs have large shapes, small ones, and large ones again. */
export const RUNS = [0, 1, 2];

export const isKnown = (dim) => typeof dim === "number" || dim.startsWith("s");
export const sizeIn = (run, dim) => (typeof dim === "number" ? dim : Number(dim.slice(1).split("_")[run]));
export const least = (dim) => Math.min(...RUNS.map((run) => sizeIn(run, dim)));
export const product = (sizes) => sizes.reduce((total, size) => total * size, 1);

/** The dimension whose size in each run is `compute` of those of `dims`. */
export function derived(compute, ...dims) {
  const sizes = RUNS.map((run) => compute(...dims.map((dim) => sizeIn(run, dim))));
  return dims.every((dim) => typeof dim === "number") ? sizes[0] : `s${sizes.join("_")}`;
}

export class Builder {
  inputs = [];
  nodes = [];
  constants = [];
  /**
   * What a step may read: `{ name, dtype, shape }` and three flags. `isExact` says that every runtime gets the same
   * bits, so that it is safe to compare or round. `isDistinct` says that no two elements tie. `isIds` says that each is
   * a row of a table.
   */
  values = [];
  #state;
  #names = 0;

  constructor(seed) {
    this.#state = seed | 0;
  }

  /** From 0 up to 1. It is a counter, put through a mixing function. */
  random() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance = (probability) => this.random() < probability;
  between = (low, high) => low + Math.floor(this.random() * (high - low + 1));
  pick = (items) => items[this.between(0, items.length - 1)];
  name = (prefix) => `${prefix}${this.#names++}`;

  /** Integers are from 0 to 9, and so are ids. */
  fill(dtype, shape) {
    const draw = { float32: () => this.random() * 2 - 1, bool: () => this.between(0, 1) }[dtype];
    return arrayOf(dtype, Array.from({ length: product(shape) }, draw ?? (() => this.between(0, 9))));
  }

  input(dtype, shape) {
    const flags = { isExact: true, isDistinct: dtype === "float32", isIds: dtype.startsWith("int") };
    // The names are in no alphabetical order, since some vendors sort them.
    const value = { name: this.name(this.pick(["x", "a", "m"])), dtype, shape, ...flags };
    this.inputs.push(value);
    this.values.push(value);
    return value;
  }

  constant(dtype, shape, values) {
    const data = values ? arrayOf(dtype, values) : this.fill(dtype, shape);
    this.constants.push({ name: this.name("w"), dtype, shape, data, isExact: true });
    return this.constants.at(-1);
  }

  integers = (values) => this.constant("int64", [values.length], values);

  /** Adds a node with these results, each of the first input's type and shape unless it says otherwise. */
  node(op, inputs, attributes, ...results) {
    const [{ dtype, shape }, isExact] = [inputs[0], inputs.every((input) => input.isExact)];
    const outputs = results.map((result) => ({
      name: this.name(this.pick(["y", "b", "t"])),
      dtype,
      shape,
      isExact,
      ...result,
    }));
    this.nodes.push({ op, inputs, outputs, attributes });
    return outputs;
  }

  add = (op, inputs, result = {}, attributes = {}) => this.node(op, inputs, attributes, result)[0];
}
