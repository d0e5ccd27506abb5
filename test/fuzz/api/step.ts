// One action's calls: each has its arguments twisted, and its outcome judged against what the model predicts.
import assert from "node:assert/strict";
import { TenonError } from "../../../src/mod.ts";
import { applyTwist, bufferOf, detach, NO_TWIST } from "./twists.ts";

/** No argument excuses these: the first is a crash, only in another process. */
const GRAVE_CODES = ["SERVICE_DIED", "BACKEND_FAILED", "OUT_OF_MEMORY", "SHIM_UNAVAILABLE"];
/** In place of a code: something that the caller threw, or aborted with. */
export const OWN = "the caller's own";

function arraysIn(value) {
  if (ArrayBuffer.isView(value)) return [value];
  const isPlain = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
  return isPlain && !(value.length > 64) ? Object.values(value).flatMap(arraysIn) : [];
}

/**
 * A prediction has `check(result)`; `refuses`, the codes of which one must be thrown; and `may`, those that can be.
 * Falsy codes are left out. With `isDropIn`, a TypeError or a RangeError that has a code is clear too.
 */
export class Step {
  #twist;
  #meddle;
  #args = [];
  #hasMeddled = false;

  constructor(world, twist = NO_TWIST, meddle = () => {}) {
    this.world = world;
    this.#twist = twist;
    this.#meddle = meddle;
  }

  get isTwisted() {
    return this.#twist.kind !== "none";
  }

  /** Whether other actions can happen in the middle of its calls. */
  get mayMeddle() {
    return this.#twist.kind === "meddles";
  }

  /** Returns the result, or undefined if it threw. */
  call(action, args, prediction = {}) {
    const { invoke, onResult, onError } = this.#prepare(action, args, prediction);
    let result = null;
    try {
      result = invoke();
    } catch (error) {
      return onError(error);
    }
    return onResult(result);
  }

  /** For a call that gives a promise, and so must not throw. What this returns never rejects. */
  start(action, args, prediction = {}) {
    const { invoke, onResult, onError } = this.#prepare(action, args, prediction);
    let promise = null;
    try {
      promise = invoke();
    } catch (error) {
      assert.fail(`It threw instead of rejecting: ${this.world.isOwn(error) ? OWN : error.stack}`);
    }
    return this.world.track(promise.then(onResult, onError));
  }

  /** For a callback that this step has left with Tenon. It meddles only once. */
  meddleLater() {
    if (!this.#hasMeddled) this.world.meddle(() => this.#meddle(this));
    this.#hasMeddled = true;
  }

  detachArguments() {
    for (const array of arraysIn(this.#args)) detach(bufferOf(array));
  }

  #prepare(action, args, { check, refuses = [], may = [], isDropIn }) {
    const { world } = this;
    const before = world.disturbances;
    const twisted = applyTwist(args, this.#twist, {
      meddle: () => world.meddle(() => this.#meddle(this)),
      thrown: () => world.ownError(this.#twist.choice),
      onFault: (error) => world.faults.push(error),
    });
    const needed = refuses.filter(Boolean);
    const isDisturbed = () => world.disturbances !== before;
    const invoke = () => {
      world.note(`  ${String(action).replace(/\s+/g, " ").slice(0, 80)}: ${twisted.text}`);
      this.#args = args;
      try {
        return action(...twisted.args);
      } finally {
        for (const undo of twisted.undo) undo();
      }
    };
    const onResult = (result) => {
      assert.ok(needed.length === 0 || isDisturbed(), `It succeeded, and should have thrown ${needed.join(" or ")}`);
      check?.(result, isDisturbed());
      return result;
    };
    const onError = (error) => {
      const isOwn = world.isOwn(error);
      const isComplaint = !isOwn && isDropIn && error?.code && /^(Type|Range)Error$/.test(error.name);
      if (!isOwn && !isComplaint && !(error instanceof TenonError)) throw error;
      const code = isOwn ? OWN : error.code;
      const isExcused = (twisted.mayFail || isDisturbed()) && !GRAVE_CODES.includes(code);
      if (isExcused || needed.includes(code) || may.includes(code)) return undefined;
      assert.fail(`It threw ${code}, and should have ${needed.join(" or ") || "succeeded"}: ${isOwn || error.stack}`);
    };
    return { invoke, onResult, onError };
  }
}
