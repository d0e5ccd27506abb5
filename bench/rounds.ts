// Times contenders in turns.
import { setTimeout as sleep } from "node:timers/promises";
import { importTenon } from "./packages.ts";
import { shuffled } from "./statistics.ts";

/** For each contender, milliseconds in each round: a call's time, or a timer's longest gap. */
export type Samples = Record<string, number[]>;

/** Makes `calls` inferences, and returns the first value of the output. One in another process times itself. */
export type Contender = (calls: number) => unknown;

export interface Plan {
  rounds: number;
  calls: number;
  /** Milliseconds before each turn, for the last contender's threads to stop spinning. */
  rest?: number;
}

const WARM_UP_ROUNDS = 3;

export const tenon = await importTenon("mod");
export const tenonGraph = await importTenon("graph");

/** Every answer must be within `tolerance` of the first contender's. */
export async function timeInTurns(
  contenders: Record<string, Contender>,
  { rounds, calls, rest }: Plan,
  tolerance = 0,
): Promise<Samples> {
  const names = Object.keys(contenders);
  const samples: Samples = Object.fromEntries(names.map((name) => [name, []]));
  const expected = (await contenders[names[0]](1)) as number;
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    for (const name of shuffled(names)) {
      if (rest) await sleep(rest);
      const start = performance.now();
      const result = await contenders[name](calls);
      const [time, first] = Array.isArray(result) ? result : [(performance.now() - start) / calls, result];
      if (round >= WARM_UP_ROUNDS) samples[name].push(time);
      if (!(Math.abs(first - expected) <= tolerance))
        throw new Error(`${name} gave ${first}, and ${names[0]} ${expected}`);
    }
  }
  return samples;
}
