// One config's model, loaded for tuning and run on the caller's feeds.
import { runTask } from "../../../base/task.ts";
import type { ModelParts } from "../../model/model.ts";
import type { Value } from "../../tensor/packed.ts";
import type { Dims } from "../../tensor/shape.ts";
import { Tensor } from "../../tensor/tensor.ts";
import { type Config, checkConfig } from "../config.ts";
import { type NativeFacts, NativeRunner } from "../native/runner.ts";
import type { Outputs } from "../runner.ts";

/** This is what every contender of one tuning shares. */
export interface Workload {
  readonly model: ModelParts;
  readonly feeds: unknown;
  readonly signal: AbortSignal | undefined;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function closeAll(values: readonly Value[]): void {
  for (const value of values) {
    if (value instanceof Tensor) value.close();
    else if (Array.isArray(value)) closeAll(value);
  }
}

export class Contender {
  readonly #runner: NativeRunner;
  readonly #workload: Workload;

  private constructor(runner: NativeRunner, workload: Workload) {
    this.#runner = runner;
    this.#workload = workload;
  }

  /** The model is closed once `use` has settled. */
  static async with<T>(workload: Workload, config: Config, use: (contender: Contender) => Promise<T>): Promise<T> {
    workload.signal?.throwIfAborted();
    const runner = await runTask(new NativeRunner(workload.model, checkConfig(config)).open());
    try {
      return await use(new Contender(runner, workload));
    } finally {
      await runner.close();
    }
  }

  get facts(): NativeFacts {
    return this.#runner.facts;
  }

  /** Gives the shape that each input is fed. An input that is left out has none. */
  fedShapes(): (Dims | undefined)[] {
    return this.#runner.reader.read(this.#workload.feeds, undefined).feeds.map((feed) => feed?.dims);
  }

  /** Gives the outputs of a second run, since that shows what a model carries over from the first. */
  async answer(): Promise<Outputs> {
    closeAll(Object.values(await this.#run()));
    return this.#run();
  }

  /** Runs for about this long, and at least once. It gives the median time of a run. */
  async time(milliseconds: number): Promise<number> {
    await this.#runner.resetState();
    const times: number[] = [];
    for (const end = performance.now() + milliseconds; times.length === 0 || performance.now() < end; ) {
      const start = performance.now();
      closeAll(Object.values(await this.#run()));
      times.push(performance.now() - start);
    }
    return median(times);
  }

  #run(): Promise<Outputs> {
    const { feeds, signal } = this.#workload;
    return this.#runner.run(this.#runner.reader.read(feeds, signal && { signal }));
  }
}
