// Repeats some work, and sees whether anything keeps growing.
import { AssertionError } from "node:assert";
import { checkInteger, checkOptions } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { collectBeforeMeasuring, readUsage, type Usage } from "../../ffi/usage.ts";

/** Options of `assertNoLeaks`. */
export interface LeakOptions {
  /** How many rounds are measured, after a fifth as many to warm up. The default is 100. */
  rounds?: number;
  /** How many bytes JavaScript's memory, or native memory, may grow in a round. The default is 4096. */
  bytesPerRound?: number;
}

const STRETCHES = 5;
const MEASUREMENTS = 3;
/** For finalisers, and for what a `using` has only begun to close. */
const SETTLE_MS = 5;

const NOUNS: Readonly<Record<keyof Usage, string>> = {
  models: "models that were not closed",
  files: "open files and sockets",
  threads: "threads",
  heapBytes: "bytes of JavaScript's heap and buffers",
  nativeBytes: "bytes of native memory",
};

/** The middle one of the stretches' growths. A cache that fills or code that is compiled shows in few of them. */
async function measure(work: () => unknown, length: number): Promise<Usage> {
  const levels: Usage[] = [];
  while (levels.length <= STRETCHES) {
    for (let round = 0; round < length; round++) await work();
    collectBeforeMeasuring();
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    levels.push(readUsage());
  }
  const growthOf = (kind: keyof Usage) =>
    levels
      .slice(1)
      .map((level, at) => level[kind] - levels[at][kind])
      .sort((a, b) => a - b)[STRETCHES >> 1];
  return Object.fromEntries(Object.keys(NOUNS).map((kind) => [kind, growthOf(kind as keyof Usage)])) as never;
}

/**
 * Repeats `work`, and checks that nothing keeps growing. It measures the whole process, so let nothing else run
 * meanwhile. It does not see a remote model's process. It counts:
 *
 * - This thread's models that were not closed, even if the collector has freed them.
 * - Open files and sockets, and on Linux threads.
 * - JavaScript's heap and buffers, after a collection.
 * - What `malloc` has handed out, or without glibc 2.33 the resident size.
 *
 * Growth counts only if it shows in most of five stretches, in three measurements. So a cache that fills is no leak,
 * and a leak that is rarer than once in a fifth of the `rounds` is missed.
 *
 * @throws `AssertionError` that says what each round adds.
 * @example
 * ```ts
 * await assertNoLeaks(async () => {
 *   await using model = await Interpreter.open("model.onnx");
 * });
 * ```
 */
export async function assertNoLeaks(work: () => unknown, options?: LeakOptions): Promise<void> {
  if (typeof work !== "function") throw invalid(`assertNoLeaks takes a function, got ${show(work)}`);
  const { rounds = 100, bytesPerRound = 4096 } = checkOptions(options, ["rounds", "bytesPerRound"], "assertNoLeaks");
  const length = Math.ceil(checkInteger(rounds, STRETCHES, Number.MAX_SAFE_INTEGER, "rounds") / STRETCHES);
  const bytes = length * checkInteger(bytesPerRound, 0, Number.MAX_SAFE_INTEGER, "bytesPerRound");
  let growing = Object.keys(NOUNS) as (keyof Usage)[];
  let growth: Usage;
  for (let left = MEASUREMENTS; left > 0; left--) {
    growth = await measure(work, length);
    growing = growing.filter((kind) => growth[kind] > (kind.endsWith("Bytes") ? bytes : 0));
    if (growing.length === 0) return;
  }
  const lines = growing.map((kind) => `  ${NOUNS[kind]}: ${Number((growth[kind] / length).toPrecision(3))}`);
  throw new AssertionError({ message: ["The work leaks. Each round adds", ...lines].join("\n") });
}
