// What the manager's tests need a process of their own for.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { timers } from "../../../src/base/builtins.ts";
import { ModelManager } from "../../../src/mod.ts";
import { sleep } from "../../support/expect.ts";
import { ids, lookUp, openOne } from "../../support/managers.ts";
import { float, node, ramp, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";

const programs = {
  /** It moves the clock, and leaves a manager open. */
  async idle() {
    const [now, { setTimeout }] = [performance.now.bind(performance), timers()];
    let [skipped, due] = [0];
    performance.now = () => now() + skipped;
    timers().setTimeout = (callback, delay) => setTimeout((due = callback), delay);
    const manager = await openOne(lookUp());
    const loadedAfter = async (milliseconds) => {
      skipped = milliseconds;
      due();
      await sleep(20);
      return manager.describe().loaded;
    };
    console.log(`${await loadedAfter(50_000)} ${await loadedAfter(60_000)}`);
    await manager.process(ids(1));
  },

  /** Instances fail at the same time, and nothing may be printed. */
  async failures() {
    await using manager = await openOne(lookUp(), { instances: 4 });
    await Promise.allSettled(
      Array.from({ length: 100 }, (_, at) => manager.process(ids(at * 20), { timeout: 60_000 })),
    );
    console.log(manager.statistics().failed);
  },

  /** Megabytes above an empty manager's, for 40 MB of weights in many small parts, which malloc would keep. */
  async weights() {
    const [count, side] = [400, 160];
    const names = Array.from({ length: count + 1 }, (_, at) => `t${at}`);
    const path = join(folderWith(), "m.onnx");
    const weightOf = (at) => [`w${at}`, { dtype: "float32", shape: [side, side], data: ramp(side * side, at) }];
    writeFileSync(
      path,
      writeModel({
        inputs: { t0: float(1, side) },
        outputs: { [names[count]]: float(1, side) },
        nodes: names.slice(1).map((name, at) => node("MatMul", [names[at], `w${at}`], [name])),
        weights: Object.fromEntries(names.slice(1).map((_, at) => weightOf(at))),
      }),
    );
    await (await ModelManager.open([{ name: "warm-up", path }])).close();
    const megabytes = async () => {
      for (let round = 0; round < 3; round++) {
        globalThis.gc();
        await sleep(50);
      }
      return process.memoryUsage().rss / 1e6;
    };
    await megabytes();
    await (await openOne(lookUp())).close();
    const empty = await megabytes();
    const levels = {};
    for (const [name, instances] of Object.entries({ one: 1, four: 4 })) {
      await using manager = await ModelManager.open([{ name, path, instances }]);
      await Promise.all(Array.from({ length: 8 }, () => manager.process(manager.createInputs())));
      levels[name] = (await megabytes()) - empty;
      await manager.idleRelease();
      levels.released = (await megabytes()) - empty;
    }
    console.log(JSON.stringify(levels));
  },
};

await programs[process.argv[2]]();
