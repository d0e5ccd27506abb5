// A contender's side of apart.ts.
import { createInterface } from "node:readline";
import { setImmediate as nextTurn } from "node:timers/promises";

export interface Program {
  call(): Promise<unknown>;
  /** Gives what is compared with the peer's, once the timing is over. */
  answer(): Promise<number[]> | number[];
}

const reply = (values: number[]) => console.log(`RESULT ${JSON.stringify(values)}`);

/** A line of input is a number of calls to make, or "answer". */
export async function takeTurns({ call, answer }: Program): Promise<void> {
  reply([process.pid]);
  for await (const request of createInterface({ input: process.stdin })) {
    if (request === "answer") {
      reply(await answer());
      continue;
    }
    const start = performance.now();
    for (let left = Number(request); left > 0; left--) await call();
    // Work that the calls left to the event loop, such as freeing their results, is part of their time.
    await nextTurn();
    const wall = performance.now() - start;
    const { user, system } = process.cpuUsage();
    reply([wall, (user + system) / 1000]);
  }
}
