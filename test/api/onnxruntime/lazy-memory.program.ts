// Prints the memory that sessions take when no tensor is ever disposed.
import { InferenceSession, Tensor } from "../../../src/onnxruntime.ts";
import { sleep } from "../../support/expect.ts";
import { negate, ramp } from "../../support/models.ts";
import { allocatedBytes } from "../../support/probe.ts";
import { cacheOf, DECODERS, emptyCache, feedsFor } from "./caches.ts";

/** With no arena, malloc has all of a session's values. */
const OPTIONS = { intraOpNumThreads: 1, enableCpuMemArena: false };
const [HEAD, TOKENS] = [2048, 150];

/** Only V8's arrays come from malloc. */
const taken = () => allocatedBytes() + (globalThis.Bun ? process.memoryUsage().arrayBuffers : 0);

async function settled() {
  for (let round = 0; round < 3; round++) {
    globalThis.gc();
    await sleep(20);
  }
  return taken();
}

/** Gives the bytes that the session and whatever `use` returns still take. */
async function growthOf(model, use) {
  await using session = await InferenceSession.create(model, OPTIONS);
  const before = await settled();
  globalThis.held = await use(session);
  const growth = (await settled()) - before;
  await session.release();
  globalThis.held = undefined;
  return growth;
}

async function decode(session, count, added) {
  const caches = [emptyCache(HEAD)];
  while (caches.length <= count)
    caches.push(cacheOf(await session.run({ ...feedsFor(caches.at(-1), { added }), ...caches.at(-1) })));
  return caches;
}

const found = {};
for (const kind of ["extended in place", "concatenated"])
  found[kind] = (await growthOf(DECODERS[kind](HEAD), (session) => decode(session, TOKENS, 1))) / (TOKENS * HEAD * 16);

const x = new Tensor(ramp(1e6));
const uses = {
  async unread(session) {
    for (let turn = 0; turn < 100; turn++) await session.run({ x });
  },
  async fedBack(session) {
    for (let turn = 0, last = x; turn < 100; turn++) last = (await session.run({ x: last })).y;
  },
};
for (const [name, use] of Object.entries(uses)) found[name] = (await growthOf(negate(1e6), use)) / 1e6;
const sequences = await growthOf(DECODERS.concatenated(HEAD), async (session) => {
  for (let turn = 0; turn < 100; turn++) await decode(session, 2, 60);
});
console.log(JSON.stringify({ ...found, sequences: sequences / 1e6 }));
