// An Aipp fused with a run.
import assert from "node:assert/strict";
import { Aipp, Interpreter, Model, Tensor } from "../../../src/mod.ts";
import { FIRST_ROWS, needsOf, ROWS } from "../../conformance/rows.ts";
import { feedsFor, nameIn, openBranches } from "../../support/branches.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { noise } from "../../support/kernels.ts";
import { float, identity, sumAndDifference } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test, testOf, testOnOneHostOf } from "../../support/test.ts";

const camera = new Aipp({
  format: "NV12",
  width: 64,
  height: 48,
  csc: { to: "RGB" },
  resize: {},
  mean: 128,
  varReci: 1 / 64,
});
const frameOf = (seed) => noise(64 * 72, seed);
const valuesOf = (results) => Object.values(results).map(({ data }) => [...data]);

for (const [name, row] of Object.entries(ROWS).filter(([, { needsOwnProcess }]) => !needsOwnProcess)) {
  (name in FIRST_ROWS ? testOf : testOnOneHostOf)(
    row.backend,
    needsOf(row),
    `${name} gives the same for a frame as for the tensor that it converts to`,
    async () => {
      const input = nameIn(row, "image");
      const sized = camera.with({ input, resize: { width: 17, height: 13 } });
      await using model = await openBranches(row, undefined, {
        aipp: row.hasNoShapes ? sized : camera.with({ input }),
      });
      const feeds = (image) => ({ ...feedsFor(row), [input]: image });
      for (const frame of [frameOf(1), frameOf(2)]) {
        const wanted = valuesOf(model.runSync(feeds(sized.apply(frame))));
        assert.deepEqual(valuesOf(await model.run(feeds(frame), { timeout: 60_000 })), wanted);
        assert.deepEqual(valuesOf(model.runSync(feeds(frame))), wanted);
        for (const [key, feed] of Object.entries(feeds(frame))) model.setInput(key, feed);
        model.invokeSync();
        assert.deepEqual(valuesOf(model.outputs.map(({ index }) => model.getOutput(index))), wanted);
      }
      const none = await model.run(feeds(frameOf(1)), { aipp: sized.with({ items: [] }) });
      assert.deepEqual(
        Object.values(none).map(({ shape }) => shape[0]),
        model.outputs.map(() => 0),
      );
    },
  );
}

test("the input's type and layout are found from the model", async () => {
  const frame = frameOf(1);
  for (const dtype of ["float32", "float16", "uint8", "int8"]) {
    const aipp = dtype.startsWith("float") ? camera : camera.with({ mean: undefined, varReci: undefined });
    const sized = aipp.with({ resize: { width: 5, height: 4 } });
    for (const [layout, shape] of Object.entries({ NCHW: [1, 3, 4, 5], NHWC: [1, 4, 5, 3] })) {
      await using model = await Interpreter.open(identity({ dtype, shape }), { aipp });
      assertTensor((await model.run([frame])).y, shape, sized.apply(frame, { dtype, layout }).data);
    }
  }
  await using grey = await Interpreter.open(identity(float(1, 1, 1, 1)));
  const config =
    "aipp_op { aipp_mode: static input_format: RGB888_U8 csc_switch: true output_bias_0: 0 matrix_r1c0: 0 matrix_r1c1: 0 matrix_r1c2: 0 matrix_r2c0: 0 matrix_r2c1: 0 matrix_r2c2: 0 }";
  assertTensor(grey.runSync([Uint8Array.of(0, 255, 0)], { aipp: Aipp.parse(config) }).y, [1, 1, 1, 1], [128]);
  assert.throws(() => grey.runSync([frame], { aipp: camera }), invalid("3 channels", "1 are wanted"));
});

test("each run can bring its own parameters, for each item of a batch and each input", async () => {
  const dynamic = Aipp.parse("aipp_op { aipp_mode: dynamic max_src_image_size: 8 }");
  await using model = await Interpreter.open(sumAndDifference(-1, 1, 1, 1), { aipp: dynamic });
  const row = new Aipp({ format: "GRAY", width: 4, height: 1 });
  const cropsAt = (...columns) => row.with({ items: columns.map((x) => ({ crop: { x } })) });
  const frame = Uint8Array.of(10, 20, 30, 40);
  const runs = [[3], [0, 2], [1, 1, 3]].map((columns) =>
    model.run([frame, Uint8Array.of(1, 1, 1, 1)], {
      aipp: [cropsAt(...columns), cropsAt(...columns).with({ input: "b" })],
    }),
  );
  assert.deepEqual(
    (await Promise.all(runs)).map(({ sum }) => [...sum.data]),
    [[41], [11, 31], [21, 21, 41]],
  );

  const b = Tensor.alloc("float32", [3, 1, 1, 1]);
  await assert.rejects(model.run([frame, b]), invalid("dynamic", "give the run"));
  await assert.rejects(model.run([[frame, frame, frame], b], { aipp: cropsAt(0) }), invalid("got 3"));
  await assert.rejects(
    model.run([[frame, frame, frame], b], { aipp: cropsAt(0, 1, 2) }),
    tenonError("LIMIT_EXCEEDED", "12 bytes", "is 8"),
  );
  assertTensor(model.runSync([b, b]).sum, [3, 1, 1, 1], [0, 0, 0]);
});

test("a model with a fixed batch takes its frames end to end", async () => {
  await using model = await Interpreter.open(identity(float(2, 1, 1, 2)), { aipp: new Aipp({ format: "GRAY" }) });
  assertTensor(model.runSync([Uint8Array.of(1, 2, 3, 4)]).y, [2, 1, 1, 2], [1, 2, 3, 4]);
  assert.throws(() => model.runSync([Uint8Array.of(1, 2, 3)]), invalid("2 bytes", "2 of them 4", "got 3"));
  assert.throws(() => model.runSync([Uint8Array.of(1, 2)]), invalid("must have the shape [2, 1, 1, 2]"));
});

test("a frame has been read when run returns, so a camera may reuse or transfer its buffer", async () => {
  await using model = await Interpreter.open(identity(float(1, 3, 4, 5)), { aipp: camera });
  const wanted = (seed) => camera.fittedTo(model.inputs[0]).apply(frameOf(seed)).data;
  // The later rounds are short enough to be done on the event loop.
  for (let round = 0; round < 10; round++) {
    const buffer = new Uint8Array(64 * 72);
    const runs = [2, 4, 6].map((seed) => {
      buffer.set(frameOf(seed));
      return model.run([buffer]);
    });
    structuredClone(buffer.buffer, { transfer: [buffer.buffer] });
    for (const [at, { y }] of (await Promise.all(runs)).entries()) assertTensor(y, [1, 3, 4, 5], wanted(2 * at + 2));
  }
});

test("a frame whose buffer goes while the other feeds are read is refused", async () => {
  await using model = await Interpreter.open(sumAndDifference(1, 3, 1, 1), { aipp: camera });
  const frame = frameOf(1);
  const b = Object.defineProperty([1, 2, 3], 0, {
    get: () => (frame.length ? structuredClone(frame.buffer, { transfer: [frame.buffer] }).byteLength : 1),
  });
  assert.throws(() => model.runSync([frame, b]), invalid("detached"));
});

test("an Aipp that cannot serve its input fails the load, and a wrong frame only its run", async () => {
  const open = (aipp, source = identity(float(1, 3, 4, 5))) => Interpreter.open(source, { aipp });
  await assert.rejects(open(camera.with({ resize: undefined })), invalid("5×4", "64×48"));
  await assert.rejects(open(camera.with({ input: "other" })), invalid('no input "other"'));
  await assert.rejects(open(new Aipp({ format: "GRAY" })), invalid("1 channels", "3 are wanted"));
  await assert.rejects(
    open(camera, identity({ dtype: "int32", shape: [1, 3, 4, 5] })),
    tenonError("UNSUPPORTED", "int32"),
  );
  await assert.rejects(open([camera, camera]), invalid("two Aipps"));
  await assert.rejects(open(camera.options), invalid("must be an Aipp"));
  await assert.rejects(open(camera, identity(float(3, 4))), invalid("4 dimensions"));
  await assert.rejects(open(camera.with({ inputEdges: [1] })), tenonError("UNSUPPORTED", "inputEdges"));

  await using free = await open(camera, identity(float(1, 3, -1, -1)));
  await assert.rejects(free.run([frameOf(1)]), invalid("resize's width or height"));
  free.resizeInput(0, [1, 3, 2, 6]);
  await assert.rejects(free.run([new Uint8Array(9)]), invalid("4608 bytes", "got 9"));
  assert.deepEqual((await free.run([frameOf(1)])).y.shape, [1, 3, 2, 6]);
  await using declared = await open(
    camera,
    new Model(identity(float(-1, -1, -1, -1)), { inputs: [{ shape: [1, 3, 3, 3], layout: "NHWC" }] }),
  );
  assertTensor(
    declared.runSync([frameOf(1)]).y,
    [1, 3, 3, 3],
    camera.with({ resize: { width: 3, height: 3 } }).apply(frameOf(1), { layout: "NHWC" }).data,
  );
});

test("a frame's size that is left out makes room for the padding", async () => {
  await using model = await Interpreter.open(identity(float(1, 1, 1, 3)), {
    aipp: new Aipp({ format: "GRAY", padding: { left: 1 } }),
  });
  assertTensor(model.runSync([Uint8Array.of(4, 5)]).y, [1, 1, 1, 3], [0, 4, 5]);
});

test("a frame is converted off the event loop even after many quick runs on tensors", async () => {
  const aipp = new Aipp({ format: "GRAY", width: 4096, height: 4096, resize: { filter: "bicubic" } });
  await using model = await Interpreter.open(identity(float(1, 1, 2, 2)), { aipp });
  const frame = new Uint8Array(4096 * 4096);
  await model.run([frame]);
  for (let turn = 0; turn < 300; turn++) await model.run([new Float32Array(4)]);
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  await model.run([frame]);
  clearInterval(timer);
  assert.ok(turns > 1, `a timer fired ${turns} times`);
});

test("memory is flat over 10,000 frames, and nothing is left after them", async () => {
  const { allocated, resident, blocks } = JSON.parse(await runProgram("test/support/memory.program.ts", ["frames"]));
  assert.ok(
    allocated < 3e6 && resident < 40 && blocks === 0,
    `${allocated} bytes allocated, ${resident} MB, ${blocks} blocks`,
  );
});
