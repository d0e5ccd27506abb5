// `npm run fuzz [-- --minutes N --seed N]`: the seeded tests with new seeds, for long, and then a soak on each host.
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";
import { HOSTS, root } from "./hosts.ts";

const SOAK_RUNS = 1_000_000;
const EFFORT = "3";
/** Words that pick the test files whose cases come from the seed. */
const SEEDED = [
  "fuzz",
  "kernels",
  "fed-back-state",
  "growing-cache",
  "sequences",
  "server/forms",
  "text/sampler",
  "vision/layouts",
  "vision/yolo",
  "model-based",
  "delegate/operators",
  "random-graphs",
  "remote/chaos",
  "remote/protocol",
];

const { values } = parseArgs({ options: { minutes: { type: "string", default: "20" }, seed: { type: "string" } } });
const [minutes, firstSeed] = [Number(values.minutes), Number(values.seed ?? Date.now() % 2 ** 31)];
if (!(minutes >= 0) || !Number.isInteger(firstSeed)) throw new Error("--minutes and --seed take numbers");

/** Ends at the first failure, with the command that repeats it. */
function step(command: readonly string[], env: Record<string, string> = {}): void {
  const line = [...Object.entries(env).map((entry) => entry.join("=")), ...command].join(" ");
  console.log(`\n$ ${line}`);
  const { status } = spawnSync(command[0], command.slice(1), {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: "inherit",
  });
  if (status === 0) return;
  console.log(`\nFAILED. To repeat it:\n${line}`);
  process.exit(1);
}

const tasks = [
  ...HOSTS.map(({ name }) => ["npm", "test", "--silent", "--", name, ...SEEDED]),
  ["npm", "run", "--silent", "sanitize"],
];
const start = performance.now();
const minutesSoFar = () => (performance.now() - start) / 60_000;
let rounds = 0;
for (; minutesSoFar() < minutes; rounds++)
  step(tasks[rounds % tasks.length], { TENON_TEST_SEED: String(firstSeed + rounds), TENON_TEST_EFFORT: EFFORT });
const summary = `${rounds} rounds from seed ${firstSeed} in ${minutesSoFar().toFixed(1)} minutes`;
for (const { run } of HOSTS) step([...run, "test/fuzz/soak.program.ts", String(SOAK_RUNS)]);
console.log(`\nNo fault in ${summary}, nor in a soak of ${SOAK_RUNS} runs on each host.`);
