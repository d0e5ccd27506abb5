// Long work is done in slices. All requests together get one slice for each turn of the event loop, so that
// a health check waits for one slice however many of them there are.
import { timers } from "../base/builtins.ts";

let latest: Promise<void> = Promise.resolve();

export function nextTurn(): Promise<void> {
  latest = latest.then(() => new Promise((resolve) => timers().setImmediate(resolve)));
  return latest;
}
