// The values that a session keeps between runs: what a backend is promised, and what a slot may ask for.
import assert from "node:assert/strict";
import { join } from "node:path";
import { backendNamed } from "../../../src/api/backends/registry.ts";
import { openRuntime } from "../../../src/api/backends/runtime.ts";
import { runTaskSync } from "../../../src/base/task.ts";
import * as abi from "../../../src/ffi/abi.ts";
import { LocalSession } from "../../../src/ffi/local-session.ts";
import { Interpreter, registerBackend } from "../../../src/mod.ts";
import { compileLibrary } from "../../support/compiler.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { recorded } from "../../support/log.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { REMOTE, testOnLinux } from "../../support/remote.ts";
import { measureState } from "../../support/state.ts";
import { test } from "../../support/test.ts";

testOnLinux("with the test double: a backend gets its own value back, which is read only for getState", async () => {
  const module = compileLibrary(join(import.meta.dirname, "device.c"));
  registerBackend({ name: "device", module, libraries: ["libm.so.6", "libm.dylib"], inMemory: true });
  for (const config of [{}, REMOTE]) {
    // Closing fails if the core has not released every object.
    await using model = await Interpreter.open(Buffer.from("A model"), {
      ...config,
      backend: "device",
      state: { x: "y" },
    });
    const counts = async () => [...(await model.run([])).counts.data];
    for (let turn = 0; turn < 9; turn++) await counts();
    assert.deepEqual(await counts(), [2, 0, 9]);
    assertTensor(await model.getState("x"), [2], [10, 10]);
    assert.deepEqual(await counts(), [2, 1, 10]);

    await model.setState("x", [-1, 0]);
    for (const _ of [1, 2, 3]) await recorded("fatal", () => assert.rejects(counts, tenonError("BACKEND_FAILED")));
    await model.resetState();
    assert.deepEqual(await counts(), [1, 1, 10]);
  }
});

testOnLinux(
  "ONNX Runtime hands its outputs over, so a state takes two values and not three, and a reset frees both",
  async () => {
    assert.deepEqual(await measureState("copies"), [2, 0]);
  },
);

/** A session on a + b and a − b, whose `fill` takes a slot's fields for each of a, b and the two outputs. */
function openSlots() {
  const any = float(-1, -1);
  const nodes = [node("Add", ["a", "b"], ["sum"]), node("Sub", ["a", "b"], ["difference"])];
  const file = writeModel({ inputs: { a: any, b: any }, outputs: { sum: any, difference: any }, nodes });
  const session = new LocalSession("onnx");
  runTaskSync(openRuntime(session, backendNamed("onnx")));
  session.addFile("", { path: join(folderWith({ "m.onnx": file }), "m.onnx") });
  runTaskSync(session.perform(abi.LOAD));
  const [table, block] = [session.createBlock(4096), session.createBlock(4096)];
  session.setSlotTable(0, table);
  const [numbers, data] = [new Float64Array(table.buffer), new Float32Array(block.buffer)];
  function fill(...slots) {
    numbers.fill(0);
    for (const [index, { dims, kept = 0, inBlock = !kept }] of slots.entries()) {
      const slot = numbers.subarray(abi.TABLE_HEADER + index * abi.SLOT_LENGTH);
      slot[abi.SLOT_MODE] = dims ? abi.PLACED : kept ? abi.UNPLACED : abi.UNUSED;
      slot[abi.SLOT_BLOCK] = inBlock ? block.handle : 0;
      slot[abi.SLOT_SIZE] = dims?.reduce((size, dim) => size * dim, 4) ?? 0;
      slot[abi.SLOT_KEPT] = kept;
      slot.set([dims?.length ?? 0, ...(dims ?? [])], abi.SLOT_RANK);
    }
  }
  function run(...slots) {
    fill(...slots);
    session.run();
  }
  function read(kept, dims, inBlock = true) {
    fill({}, {}, { kept, dims, inBlock });
    runTaskSync(session.perform(abi.READ_KEPT));
    return [...data.subarray(0, dims[0] * dims[1])];
  }
  return { session, data, run, read, [Symbol.dispose]: () => session.release() };
}

test("a kept value is cut or padded along one axis to suit its slot, and can be updated where it is", () => {
  using slots = openSlots();
  const { data, run, read } = slots;
  data.set([1, 2, 3, 4]);
  run({ dims: [2, 2] }, { dims: [2, 2] }, { kept: 7 });
  assert.deepEqual(read(7, [2, 2]), [2, 4, 6, 8]);
  data.fill(10);
  run({ kept: 7, dims: [2, 3] }, { dims: [1, 1] }, { kept: 7, dims: [2, 3] });
  assert.deepEqual(read(7, [3, 3]), [12, 14, 10, 16, 18, 10, 0, 0, 0]);
  assert.deepEqual(read(7, [3, 1]), [12, 16, 0]);
  assert.deepEqual([read(7, [0, 1]), read(7, [2, 1])], [[], [0, 0]]);
});

test("a slot that misuses a kept value is refused, and the value stays whole", () => {
  using slots = openSlots();
  const { session, data, run, read } = slots;
  const [fed, kept] = [{ dims: [2, 2] }, { kept: 1, dims: [2, 2] }];
  data.set([1, 2, 3, 4]);
  run(fed, fed, { kept: 1 });
  for (const [cause, ...filled] of [
    ["no value that is kept", { ...kept, kept: 2 }, fed],
    ["no value that is kept", { ...kept, kept: 2 }, fed, { kept: 2 }],
    ...[-1, 0.5, abi.MOST_KEPT + 1].map((number) => ["no valid number", fed, fed, { kept: number }]),
    ["another type or shape", { kept: 1, dims: [1, 4] }, fed],
    ["another type or shape", kept, { kept: 1, dims: [2, 9] }],
    ["of another output", fed, fed, { kept: 3 }, { kept: 3 }],
    ["to another shape", kept, fed, { kept: 1 }],
    ["to another shape", kept, fed, { kept: 1, dims: [4, 1] }],
  ])
    assert.throws(() => run(...filled), invalid(cause));
  assert.throws(() => read(1, [2, 2], false), invalid("no place"));
  assert.deepEqual(read(1, [2, 2]), [2, 4, 6, 8]);
  session.addOption(abi.RELEASE_KEPT, "99 1 1 x");
  assert.throws(() => run(kept, fed), invalid("no value that is kept"));
});
