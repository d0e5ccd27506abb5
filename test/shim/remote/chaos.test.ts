// 200 rounds of SIGKILL or SIGSTOP at random moments: 160 on services and their workers, and 40 on clients.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { repeats } from "../../support/effort.ts";
import { PROPERTY, sleep } from "../../support/expect.ts";
import { until } from "../../support/managers.ts";
import { runScript } from "../../support/process.ts";
import { holdingsOf, servicesMarked, signal, startService, testOnLinux } from "../../support/remote.ts";

/** A pause is how long SIGSTOP lasts. */
const roundsOf = (count) =>
  fc.sample(
    fc.noBias(
      fc.record({
        delay: fc.nat(60),
        victim: fc.nat(),
        name: fc.constantFrom("SIGKILL", "SIGSTOP"),
        pause: fc.constantFrom(5, 300, 2600, undefined),
      }),
    ),
    { ...PROPERTY, numRuns: repeats(count) },
  );

async function withService(action) {
  const env = { TENON_TEST_MARK: randomUUID() };
  await using service = await startService(["--slots", "64"], { env });
  const before = holdingsOf(service.pid);
  const others = () => servicesMarked(env.TENON_TEST_MARK).filter((pid) => pid !== service.pid);
  const startClient = (lanes) =>
    new Promise((resolve, reject) => {
      const ending = runScript("test/shim/remote/chaos.program.ts", [`${lanes}`, service.socket], {
        env,
        keepsInput: true,
        onOutput: (child) => resolve({ child, ending }),
      });
      ending.then(({ stderr }) => reject(new Error(stderr)));
    });
  await action(startClient, others);
  await until(() => others().length === 0 && holdingsOf(service.pid).sockets <= before.sockets);
  assert.equal(holdingsOf(service.pid).shared, 0);
}

async function finish({ child, ending }) {
  child.stdin.end();
  const { code, stdout, stderr } = await ending;
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  const outcome = JSON.parse(stdout.split("\n")[1]);
  // Its three pipes, and both ends of two wake sockets.
  assert.ok(outcome.shared === 0 && outcome.sockets <= 9, stdout);
  return outcome;
}

testOnLinux("whichever service is killed or stopped, every call settles, none is wrong, and nothing is left", () =>
  withService(async (startClient, others) => {
    const client = await startClient(12);
    const pauses = [];
    for (const { delay, victim, name, pause } of roundsOf(160)) {
      await sleep(delay);
      let pids = [];
      await until(() => (pids = others()).length > 0);
      const pid = pids[victim % pids.length];
      signal(pid, name);
      if (name === "SIGSTOP" && pause)
        pauses.push(sleep(pause).then(() => others().includes(pid) && signal(pid, "SIGCONT")));
    }
    const [{ right, died }] = await Promise.all([finish(client), ...pauses]);
    assert.ok(right > repeats(50) && died > repeats(10), `${right} right and ${died} died`);
  }),
);

testOnLinux("whenever a client is killed or stopped, nothing is left, and one that goes on gets no wrong answer", () =>
  withService(async (startClient) => {
    const endings = [];
    for (const { delay, name, pause } of roundsOf(40)) {
      const client = await startClient(2);
      await sleep(2 * delay);
      signal(client.child.pid, name);
      const goesOn = name === "SIGSTOP" && pause;
      const ending = sleep(name === "SIGSTOP" ? (pause ?? 1000) : 0).then(() => {
        signal(client.child.pid, goesOn ? "SIGCONT" : "SIGKILL");
        return goesOn ? sleep(30).then(() => finish(client)) : client.ending;
      });
      endings.push(ending.catch((error) => error));
    }
    for (const ending of await Promise.all(endings)) assert.ok(!(ending instanceof Error), ending);
  }),
);
