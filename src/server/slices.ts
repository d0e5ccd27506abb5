// Long work is done in slices. All requests together get one slice for each turn of the event loop, so that
// a health check waits for one slice however many of them there are.
import { timers } from "../base/builtins.ts";

/** Deno looks at its sockets only once in some sixty turns, unless it sleeps. */
const TURNS_BETWEEN_SLEEPS = 8;

let turns = 0;
let latest: Promise<void> = Promise.resolve();

function afterTurn(resolve: () => void): void {
  if (++turns % TURNS_BETWEEN_SLEEPS === 0) timers().setTimeout(resolve, 1);
  else timers().setImmediate(resolve);
}

export function nextTurn(): Promise<void> {
  latest = latest.then(() => new Promise<void>(afterTurn));
  return latest;
}
