// What one run of commands has made, beside the model of what each thing should hold.
import assert from "node:assert/strict";
import { log, Tensor } from "../../../src/mod.ts";
import { OWN } from "./step.ts";
import { pick } from "./twists.ts";

const MOST_TENSORS = 6;
/** Only so that a promise that never settles is reported as that. */
const HUNG_AFTER_MS = 60_000;

const ownErrors = new WeakSet();
const lengthOf = Object.getPrototypeOf(Uint8Array.prototype).__lookupGetter__("length");

/** Values that are legal to throw, and that cannot be printed or examined. */
const OWN_ERRORS = [
  () => new Error("mine"),
  () => Object.create(null),
  () => Object.defineProperties(new Error(), { code: { get: failOwn }, message: { get: failOwn } }),
  () => Object.assign(new Error(), { message: Symbol("message"), code: "TIMEOUT" }),
];

function ownError(choice) {
  const error = pick(OWN_ERRORS, choice)();
  ownErrors.add(error);
  return error;
}

function failOwn() {
  throw ownError(0);
}

/** Bun's Workers do not inherit --expose-gc. */
export const collectGarbage = () => (globalThis.Bun ? globalThis.Bun.gc(true) : globalThis.gc());

export function assertValues(data, values) {
  // Its `length` may be a lie.
  assert.equal(Array.isArray(data) ? data.length : lengthOf.call(data), values.length);
  for (let at = 0; at < values.length; at++)
    if (data[at] !== values[at]) assert.fail(`Element ${at} is ${data[at]}, not ${values[at]}`);
}

export function assertHolds(tensor, { shape, values, dtype = "float32" }) {
  assert.ok(tensor instanceof Tensor);
  assert.deepEqual([tensor.dtype, tensor.shape], [dtype, shape]);
  assertValues(tensor.data, values);
}

export class World {
  /** Each is `{ real, dtype, shape, layout, values, array, flaw, loans }`. `flaw` is the code that its use throws. */
  tensors = [];
  /** By name. Each has `real`, and is `closed` or not. */
  subjects = new Map();
  /** Those that no call was there to be told of. */
  faults = [];
  /** Counts what may have made a call that was under way fail. */
  disturbances = 0;
  isMeddling = false;
  /** Views of closed interpreters, which are written to after every step. That must harm nothing else. */
  scribbles = [];
  /** To call at the end. */
  endings = [];
  #controller = new AbortController();
  #pending = new Set();
  #isOver = false;
  ownError = ownError;

  /** `nets` are those that its subjects open with. */
  constructor(nets, note) {
    this.nets = nets;
    this.note = note;
    log.level = "warning";
    log.toCallback(() => {});
  }

  isOwn(error) {
    return ownErrors.has(error);
  }

  /** Options that can end a call, and the codes that they must make it throw. */
  limits(choice) {
    return pick(
      [
        { refuses: [] },
        { refuses: [] },
        { refuses: [] },
        { options: { signal: this.#controller.signal }, refuses: [] },
        { options: { signal: this.#controller.signal, timeout: 2 ** 31 - 1 }, refuses: [] },
        { options: { timeout: 10 * HUNG_AFTER_MS }, refuses: [] },
        choice % 2
          ? { options: { timeout: 0 }, refuses: ["TIMEOUT"] }
          : { options: { signal: AbortSignal.abort(ownError(choice >> 1)) }, refuses: [OWN] },
      ],
      choice,
    );
  }

  abort(choice) {
    const controller = this.#controller;
    this.#controller = new AbortController();
    this.disturbances++;
    controller.abort(ownError(choice));
  }

  /** For code that Tenon calls, which must not learn of a fault. */
  meddle(action) {
    if (this.isMeddling || this.#isOver) return;
    this.isMeddling = true;
    this.disturbances++;
    try {
      action();
    } catch (error) {
      this.faults.push(error);
    }
    this.isMeddling = false;
    this.disturbances++;
  }

  keep(real, model) {
    assertHolds(real, model);
    const entry = { dtype: "float32", layout: real.layout, ...model, real, array: real.data, loans: 0 };
    if (this.tensors.push(entry) > MOST_TENSORS) this.tensors.shift();
    return entry;
  }

  track(promise) {
    const tracked = promise.catch((error) => void this.faults.push(error)).finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
    return tracked;
  }

  async settle() {
    while (this.#pending.size > 0) await this.within(Promise.all(this.#pending));
  }

  within(promise) {
    let timer = null;
    const hung = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error("A promise never settled")), HUNG_AFTER_MS);
    });
    return Promise.race([promise, hung]).finally(() => clearTimeout(timer));
  }

  /** No tensor has changed, and the array of one that is closed shows nothing else. */
  check() {
    if (this.faults.length > 0) throw this.faults[0];
    for (const array of this.scribbles) for (let at = 0; at < 64; at++) array[at] = -99;
    for (const { array, values, flaw } of this.tensors) if (!flaw || 0 in array) assertValues(array, values);
  }

  async end(hasFailed) {
    if (!hasFailed) await this.settle();
    this.#isOver = true;
    for (const ending of this.endings) await this.within(Promise.resolve(ending(hasFailed)));
    if (!hasFailed) this.check();
  }
}
