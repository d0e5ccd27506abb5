// `bun --hot` evaluates this again each time that its entry is written. Only the first model is kept on purpose.
import { readdirSync, writeFileSync } from "node:fs";
import { SPIKE } from "../../src/base/spike.ts";

SPIKE.periodMs = 60;
const { shim } = await import("../../src/ffi/shim.ts");
const { Interpreter } = await import("../../src/mod.ts");
const { negate } = await import("../support/models.ts");
const { servicesMarked } = await import("../support/remote.ts");
const { settled } = await import("../support/spikes.ts");

const RELOADS = 10;
const models = await Promise.all(
  ["local", "remote"].map((implementation) => Interpreter.open(negate(1), { implementation })),
);
const run = (globalThis.run ??= { first: models, files: [] });
run.latest = models;
const answers = await Promise.all([...run.first, ...models].map(async (model) => (await model.run([[2]])).y.data[0]));

// Bun scans its stack conservatively, and so may keep a model or two for longer.
const sessions = await settled(() => shim().tenon_live_sessions(), 4);
// Each service has two processes.
const services = await settled(() => servicesMarked(process.env.ENTRY).length / 2, 4);
run.files.push(readdirSync("/proc/self/fd").length);
if (run.files.length <= RELOADS && sessions <= 4 && services <= 4)
  writeFileSync(process.env.ENTRY, `import ${JSON.stringify(import.meta.filename)}; // ${run.files.length}`);
else {
  console.log(JSON.stringify({ answers, sessions, services, files: run.files.at(-1) - run.files[1] }));
  process.exit(0);
}
