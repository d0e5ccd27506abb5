// Work that has a blocking and a non-blocking form, such as opening a model, is written once as a generator
// of steps. `runTask` awaits each step, and `runTaskSync` blocks on it.
import { timers } from "./builtins.ts";

interface Step<T> {
  sync(): T;
  async(): Promise<T>;
}

export type Task<T> = Generator<Step<unknown>, T, unknown>;

export function* step<T>(sync: () => T, async: () => Promise<T>): Task<T> {
  return (yield { sync, async }) as T;
}

/** Lets timers and I/O have their turn, if the task is not blocking. */
export function pause(): Task<void> {
  return step(
    () => {},
    () => new Promise((resolve) => timers().setImmediate(resolve)),
  );
}

export function runTaskSync<T>(task: Task<T>): T {
  let state = task.next();
  while (!state.done) {
    let result: unknown;
    try {
      result = state.value.sync();
    } catch (error) {
      state = task.throw(error);
      continue;
    }
    state = task.next(result);
  }
  return state.value;
}

export async function runTask<T>(task: Task<T>): Promise<T> {
  let state = task.next();
  while (!state.done) {
    let result: unknown;
    try {
      result = await state.value.async();
    } catch (error) {
      state = task.throw(error);
      continue;
    }
    state = task.next(result);
  }
  return state.value;
}

/** Waits for every one of them, and only then throws the first failure. */
export async function allEnded(promises: readonly Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(promises);
  await Promise.all(promises);
}
