// Measurements that need a process of their own.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { bindLoop } from "../../bench/loop.ts";
import { shim } from "../../src/ffi/shim.ts";
import { Aipp, Interpreter, Tensor } from "../../src/mod.ts";
import { compileLibrary } from "./compiler.ts";
import { repeats } from "./effort.ts";
import { sleep } from "./expect.ts";
import { addWeights, counter, counting, float, negate, node, ramp, writeModel } from "./models.ts";
import { allocatedBytes } from "./probe.ts";
import { folderWith, root } from "./process.ts";

const megabytes = () => Math.round(process.memoryUsage().rss / 1e6);
const threads = () => (existsSync("/proc/self/task") ? readdirSync("/proc/self/task").length : 0);

const filling = (length) =>
  writeModel({
    inputs: { x: float(1) },
    outputs: { y: float(length) },
    nodes: [node("Constant", [], ["shape"], { value_ints: [length] }), node("Expand", ["x", "shape"], ["y"])],
  });

async function collectUntil(sessions) {
  for (let round = 0; round < 500 && shim().tenon_live_sessions() > sessions; round++) {
    globalThis.gc();
    await sleep(10);
  }
}

/** What the cycles add, once the host has compiled their code and sized its heap. */
async function growthOf(cycle) {
  const levels = [];
  for (const _ of ["warm-up", "measured"]) {
    for (let round = 0; round < repeats(200); round++) await cycle(round);
    globalThis.gc();
    await collectUntil(0);
    levels.push([threads(), megabytes()]);
  }
  return { threads: levels[1][0] - levels[0][0], megabytes: levels[1][1] - levels[0][1] };
}

const measurements = {
  "dropped-tensors"() {
    let peak = 0;
    for (let round = 0; round < 6000; round++) {
      Tensor.alloc("uint8", [1_000_000]).data.fill(1);
      if (round % 20 === 0) peak = Math.max(peak, megabytes());
    }
    return peak;
  },

  /** Gives the most that unclosed results add, as a count of them, and the page faults that each costs. */
  async "dropped-results"() {
    const length = 10_000_000;
    const model = await Interpreter.open(filling(length), { threads: 1 });
    const kept = (await model.run([[7]])).y;
    const [before, faults] = [megabytes(), process.resourceUsage().minorPageFault];
    const rounds = 80;
    let peak = 0;
    for (let round = 0; round < rounds; round++) {
      const { y } = round < rounds / 2 ? model.runSync([[round]]) : await model.run([[round]]);
      assert.equal(y.data[length - 1], round);
      peak = Math.max(peak, megabytes() - before);
    }
    assert.deepEqual([kept.data[0], kept.data[length - 1]], [7, 7]);
    const faultsEach = (process.resourceUsage().minorPageFault - faults) / rounds;
    return JSON.stringify({ results: (peak * 1e6) / (4 * length), faultsEach });
  },

  async cycles() {
    const x = ramp(1_000_000);
    const bytes = addWeights(x);
    const path = join(folderWith({ "model.onnx": bytes }), "model.onnx");
    let library = "";
    const tenon = await growthOf(async (round) => {
      await using model = await Interpreter.open(round % 2 ? bytes : path, { threads: 2 });
      library = model.placement.library;
      model.setInput(0, x);
      await model.invoke();
      (await model.run([x])).y.close();
      await assert.rejects(Interpreter.open(bytes.subarray(0, 100)));
    });
    const loop = bindLoop(
      compileLibrary(join(root, "bench/loops/onnx.c"), ...(process.platform === "win32" ? [] : ["-ldl"])),
    );
    const c = await growthOf(() => {
      loop.open(library, path, x);
      loop.run(2);
      loop.close();
    });
    return JSON.stringify({ sessions: shim().tenon_live_sessions(), blocks: shim().tenon_live_blocks(), tenon, c });
  },

  async frames() {
    const aipp = new Aipp({ format: "NV12", width: 320, height: 240, csc: { to: "RGB" }, resize: {} });
    const model = await Interpreter.open(negate(1, 3, 16, 16), { aipp });
    const frame = new Uint8Array(320 * 360);
    const levels = [];
    for (const count of [4000, 10_000]) {
      for (let turn = 0; turn < count; turn++) {
        const own = turn % 5 ? undefined : aipp.with({ resize: { filter: turn % 10 ? "bilinear" : "antialias" } });
        await model[turn % 2 ? "run" : "runSync"]([frame], { aipp: own, timeout: turn % 3 ? undefined : 60_000 });
      }
      globalThis.gc();
      await sleep(50);
      levels.push([allocatedBytes(), megabytes()]);
    }
    await model.close();
    const [allocated, resident] = levels[1].map((level, at) => level - levels[0][at]);
    return JSON.stringify({ allocated, resident, blocks: shim().tenon_live_blocks() });
  },

  async "dropped-models"() {
    for (let round = 0; round < 20; round++) Interpreter.openSync(negate(3)).runSync([ramp(3)]);
    const view = Interpreter.openSync(negate(3)).getInput(0).data.fill(7);
    const running = Interpreter.openSync(counter()).run(counting(200_000));
    // Engines that scan the stack conservatively may keep the last one or two.
    await collectUntil(4);
    assert.deepEqual([(await running).y.data[0], ...view], [200_000, 7, 7, 7]);
    return shim().tenon_live_sessions() <= 4 ? "released" : "kept";
  },
};

console.log(await measurements[process.argv[2]]());
