// One config's model, loaded for tuning and run on the caller's feeds.
import { runTask } from "../../../base/task.ts";
import type { TensorInfo } from "../../model/info.ts";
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

/** This spans a tick of the clock that counts CPU time, which on Windows takes 16 ms. */
const GLANCE_MS = 20;
const IDLE_SHARE = 0.1;
/** Intel's OpenMP spins for longest, and this is its default. */
const LONGEST_SPIN_MS = 200;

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

  /** Loads and runs the model in a process of its own, so that a crash is an error. */
  static rehearse(workload: Workload, config: Config): Promise<void> {
    return Contender.with(workload, { ...config, implementation: "isolated" }, async (contender) =>
      closeAll(Object.values(await contender.answer())),
    );
  }

  get facts(): NativeFacts {
    return this.#runner.facts;
  }

  /** Gives the shape that each input is fed. An input that is left out has none. */
  fedShapes(): (Dims | undefined)[] {
    return this.#runner.reader.read(this.#workload.feeds, undefined).feeds.map((feed) => feed?.dims);
  }

  /** `answer` has a value for each of these: the outputs, and the state that the config feeds back. */
  get compared(): TensorInfo[] {
    return [...this.facts.graph.outputs, ...(this.facts.stateInputs ?? [])];
  }

  /** Gives the results of a second run, since that shows what a vendor carries over from the first. */
  async answer(): Promise<Outputs> {
    closeAll(Object.values(await this.#run()));
    await this.#dropFedBackState();
    const answer = await this.#run();
    for (const { name } of this.facts.stateInputs ?? []) answer[name] = await this.#runner.getState(name);
    return answer;
  }

  /** Runs for about this long, and at least once. It gives the median time of a run. */
  async time(milliseconds: number): Promise<number> {
    const times: number[] = [];
    for (const end = performance.now() + milliseconds; times.length === 0 || performance.now() < end; ) {
      await this.#dropFedBackState();
      const start = performance.now();
      closeAll(Object.values(await this.#run()));
      times.push(performance.now() - start);
    }
    await this.#outwaitSpinning();
    return median(times);
  }

  /**
   * A vendor's threads spin after a run, for some 40 ms in ONNX Runtime, and could halve the next contender's speed.
   * Those of another process cannot be seen, and so get the longest wait.
   */
  async #outwaitSpinning(): Promise<void> {
    const isHere = this.facts.placement.pid === process.pid;
    for (let waited = 0; waited < LONGEST_SPIN_MS; waited += GLANCE_MS) {
      const before = process.cpuUsage();
      await new Promise((resolve) => setTimeout(resolve, GLANCE_MS));
      const { user, system } = process.cpuUsage(before);
      if (isHere && (user + system) / 1000 < IDLE_SHARE * GLANCE_MS) return;
    }
  }

  /** The feeds of a decoder, such as its mask, suit only the empty cache. */
  async #dropFedBackState(): Promise<void> {
    if (this.facts.stateInputs?.length) await this.#runner.resetState();
  }

  #run(): Promise<Outputs> {
    const { feeds, signal } = this.#workload;
    return this.#runner.run(this.#runner.reader.read(feeds, signal && { signal }));
  }
}
