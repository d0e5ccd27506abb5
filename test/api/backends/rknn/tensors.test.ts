// What RKNN's inputs take and its outputs give, by both ways to run.
import assert from "node:assert/strict";
import { Aipp, Tensor } from "../../../../src/mod.ts";
import { assertNear, assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { noise } from "../../../support/kernels.ts";
import { float, identity, node, ramp, writeModel } from "../../../support/models.ts";
import { writeRknn } from "./model.ts";
import { echo, PIXELS, pair, testDouble, withModel } from "./models.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const countOf = (shape) => shape.reduce((a, b) => a * b);
const nhwc = ([n, c, h, w]) => [n, h, w, c];
const pixelsFor = (shape, seed = 1) => Tensor.from(noise(countOf(shape), seed), nhwc(shape), { layout: "NHWC" });
const planes = (tensor) => [...tensor.toLayout("NCHW").data];
const lessHalf = (pixels) => planes(pixels).map((level) => level - 128);
const wayOf = (counts) => (counts.rknn_set_io_mem ? (counts.rknn_inputs_set ? "both" : "memory") : "copies");

const IMAGENET = { mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375] };
const INT8_IMAGENET = { ...IMAGENET, type: "int8", scale: 0.01866, zp: -14 };
/** As YOLOX is converted: a mean of 0 and a std of 1, so that the network sees the levels themselves. */
const LEVELS = { type: "int8", scale: 1, zp: -128 };
const SHAPE = [1, 3, 4, 5];
const normalised = (pixels) =>
  planes(pixels).map((level, at) => (level - IMAGENET.mean[Math.floor(at / 20)]) / IMAGENET.std[Math.floor(at / 20)]);

testDouble("pixels go to an int8 or a float16 model, which applies its own mean and std", async () => {
  const cases = [
    [INT8_IMAGENET, { dtype: "int8", quantization: { scale: Math.fround(0.01866), zeroPoint: -14 } }, 0.0094, "memory"],
    [IMAGENET, { dtype: "float32" }, 0.001, "copies"],
  ];
  for (const [stored, output, tolerance, way] of cases) {
    const counts = await withModel(echo(SHAPE, stored), {}, async (model) => {
      assert.deepEqual(model.inputs, [{ index: 0, name: "x", dtype: "uint8", shape: [1, 4, 5, 3], layout: "NHWC" }]);
      assert.deepEqual(model.outputs, [{ index: 0, name: "y", shape: SHAPE, layout: "NCHW", ...output }]);
      for (const pixels of [pixelsFor(SHAPE, 1), pixelsFor(SHAPE, 2)])
        for (const feed of [pixels, pixels.data, pixels.toLayout("NCHW")])
          assertNear((await model.run([feed])).y.data, normalised(pixels), tolerance);
      // Values that were normalised already would be normalised again.
      assert.throws(() => model.runSync([Tensor.alloc("float32", [1, 4, 5, 3])]), invalid("takes uint8"));
    });
    assert.equal(wayOf(counts), way);
  }
});

testDouble("a model with a mean of 0 and a std of 1 takes pixels through the NPU's memory", async () => {
  const counts = await withModel(echo(SHAPE, LEVELS), {}, (model) =>
    assertTensor(model.runSync([pixelsFor(SHAPE)]).y, SHAPE, planes(pixelsFor(SHAPE))),
  );
  assert.equal(wayOf(counts), "memory");
});

testDouble("each inputType gives the same values", async () => {
  const pixels = pixelsFor(SHAPE);
  const wanted = Tensor.from(normalised(pixels), SHAPE, { dtype: "float32", layout: "NCHW" });
  const feeds = { uint8: pixels, float32: Float32Array.from(pixels.data), stored: wanted };
  for (const [type, feed] of Object.entries(feeds))
    for (const rknn of [{ inputType: type }, { inputType: { x: type }, zeroCopy: false }])
      await withModel(echo(SHAPE, INT8_IMAGENET), { rknn }, (model) => {
        const { dtype, quantization } = model.inputs[0];
        assert.deepEqual([dtype, quantization?.zeroPoint], type === "stored" ? ["int8", -14] : [type, undefined]);
        assertNear(model.runSync([feed]).y.data, wanted.data, 0.0094);
      });
  await withModel(echo(SHAPE, IMAGENET), { rknn: { inputType: "stored" } }, (model) => {
    const halves = wanted.cast("float16");
    assertTensor(model.runSync([halves]).y, SHAPE, halves.cast("float32").data);
  });
});

testDouble(
  "an input takes float32 unless it is an image whose mean, std or calibration is that of pixels",
  async () => {
    const cases = [
      ["uint8", SHAPE, { mean: [104, 117, 123] }],
      ["uint8", [1, 1, 2, 2], { std: [255] }],
      ["uint8", [1, 4, 2, 2], { mean: [0, 0, 0, 127.5] }],
      ["uint8", SHAPE, LEVELS],
      ["uint8", SHAPE, { ...LEVELS, scale: 0.9 }],
      ["uint8", SHAPE, { type: "int16", scale: 255 / 65535, zp: -32768 }],
      ["float32", SHAPE, { ...LEVELS, scale: 1 / 255 }],
      ["float32", SHAPE, { ...LEVELS, scale: 4 }],
      ["float32", SHAPE, { ...LEVELS, zp: 0 }],
      ["float32", SHAPE, { ...LEVELS, std: [1 / 255] }],
      ["float32", SHAPE, LEVELS, { hasSettings: false }],
      ["float32", SHAPE, {}],
      ["float32", SHAPE, { mean: [0.485], std: [0.229] }],
      ["float32", [1, 1, 2, 2], { mean: [-4.27], std: [9.1] }],
      ["float32", [1, 1, 2, 2], { std: [65535] }],
      ["float32", [1, 2, 2, 2], { std: [255] }],
      ["float32", [1, 3], { std: [255] }],
      ["float32", SHAPE, { std: [255] }, { hasSettings: false }],
    ];
    for (const [dtype, shape, stored, options] of cases)
      await withModel(echo(shape, stored, {}, options), {}, ({ inputs }) =>
        assert.equal(inputs[0].dtype, dtype, JSON.stringify([shape, stored])),
      );
    await withModel(echo([1, 3], { type: "int8", scale: 0.5, zp: 3 }), {}, (model) =>
      assertTensor(model.runSync([Float32Array.of(-1.4, 0.6, 900)]).y, [1, 3], [-1.5, 0.5, 62]),
    );
  },
);

testDouble("a camera frame is normalised once, whichever side has the mean", async () => {
  const frame = noise(64 * 72, 5);
  const plain = new Aipp({
    format: "NV12",
    width: 64,
    height: 48,
    csc: { to: "RGB" },
    resize: { width: 5, height: 4 },
  });
  const normalising = plain.with({ mean: IMAGENET.mean, varReci: IMAGENET.std.map((std) => 1 / std) });
  const wanted = normalised(plain.apply(frame, { dtype: "uint8", layout: "NHWC" }));
  const cases = [
    [INT8_IMAGENET, plain],
    [IMAGENET, plain],
    [INT8_IMAGENET, plain, "float32"],
    [INT8_IMAGENET, normalising, "stored"],
    [{}, normalising],
  ];
  for (const [stored, aipp, inputType] of cases)
    await withModel(echo(SHAPE, stored), { aipp, rknn: { inputType } }, async (model) =>
      assertNear((await model.run([frame])).y.data, wanted, 0.0094),
    );
  await assert.rejects(
    withModel(echo(SHAPE, INT8_IMAGENET), { aipp: normalising }, assert.fail),
    invalid("mean has no effect"),
  );
});

testDouble("fixed point is a scale that is a power of two", async () => {
  const [x, y] = [
    { type: "int16", fl: 3, zp: 9 },
    { type: "int8", fl: -1, scale: 7 },
  ];
  await withModel(echo([1, 3], x, y), { rknn: { inputType: "stored" } }, (model) => {
    assert.deepEqual(
      [model.inputs[0].quantization, model.outputs[0].quantization],
      [
        { scale: 0.125, zeroPoint: 0 },
        { scale: 2, zeroPoint: 0 },
      ],
    );
    assertTensor(model.runSync([Float32Array.of(-4.2, 6, 100)]).y, [1, 3], [-4, 6, 100]);
    assertTensor(model.runSync([Int16Array.of(16, -64, 800)], { native: true }).y, [1, 3], [1, -4, 50]);
  });
});

testDouble("integers keep their type, and a name in inputType must suit its input", async () => {
  const source = pair(SHAPE, [1, 3]);
  for (const rknn of [{}, { inputType: "uint8", zeroCopy: false }, { inputType: { ids: "stored" }, zeroCopy: true }])
    await withModel(source, { rknn }, (model) => {
      assert.deepEqual(model.inputs[1], { index: 1, name: "ids", dtype: "int64", shape: [1, 3] });
      const { y, same } = model.runSync([pixelsFor(SHAPE), [7n, -1n, 2n ** 40n]], { native: true });
      assertTensor(y, SHAPE, lessHalf(pixelsFor(SHAPE)));
      assertTensor(same, [1, 3], [7n, -1n, 2n ** 40n]);
    });
  const open = (inputType) => withModel(source, { rknn: { inputType } });
  await assert.rejects(open({ ids: "float32" }), unsupported('"ids"', "no real numbers"));
  await assert.rejects(open({ image: "uint8" }), invalid('"image"', "not one of its inputs"));
  await assert.rejects(open("int8"), invalid("rknn.inputType", '"stored"'));
  await assert.rejects(open({ x: 3 }), invalid('rknn.inputType["x"]'));
  await assert.rejects(withModel(echo([1, 2], {}, { type: "int4" }), {}), unsupported('output "y"', "int4"));
});

testDouble("strides and NC1HWC2 are undone for any size, on chips with 8 and 16 bytes to a block", async () => {
  const shapes = [
    [1, 3, 2, 16],
    [1, 3, 3, 17],
    [1, 1, 1, 1],
    [1, 4, 2, 7],
    [1, 2, 3, 3],
    [1, 16, 2, 2],
    [2, 31, 3, 2],
    [1, 40, 1, 1],
    [1, 80, 2, 2],
    [1, 80, 7, 7],
  ];
  for (const [type, groupBytes, zeroCopy] of [
    ["int8", 16, true],
    ["int8", 8, true],
    ["int16", 16, true],
    ["int8", 16, false],
    ["int16", 8, false],
  ])
    for (const shape of shapes) {
      const config = { settings: { groupBytes }, rknn: { inputType: "stored", zeroCopy } };
      const counts = await withModel(echo(shape, { type }), config, (model) => {
        for (const seed of [1, 2]) {
          const x = Tensor.from(lessHalf(pixelsFor(shape, seed)), shape, { dtype: type, layout: "NCHW" });
          assertTensor(model.runSync([x], { native: true }).y, shape, x.data);
        }
      });
      const isImage = [1, 3, 4].includes(shape[1]);
      assert.deepEqual(
        [wayOf(counts), counts["bound as NC1HWC2"], counts["bound with a stride"]],
        zeroCopy
          ? ["memory", isImage ? 1 : 2, isImage && shape[3] !== 16 ? 1 : undefined]
          : ["copies", undefined, undefined],
      );
    }
});

testDouble("a batch with padded rows is not bound, and one with spare groups is converted by the library", async () => {
  const cases = [
    [[2, 3, 3, 17], "copies"],
    [[3, 1, 1, 1], "copies"],
    [[2, 3, 2, 16], "memory"],
  ];
  for (const [shape, way] of cases)
    for (const inputType of ["uint8", "stored"]) {
      const counts = await withModel(echo(shape, PIXELS), { rknn: { inputType } }, (model) => {
        const pixels = pixelsFor(shape);
        const stored = Tensor.from(lessHalf(pixels), shape, { dtype: "int8", layout: "NCHW" });
        assertTensor(model.runSync([inputType === "uint8" ? pixels : stored], { native: true }).y, shape, stored.data);
      });
      assert.deepEqual([wayOf(counts), counts["bound as NC1HWC2"]], [way, undefined]);
    }
  await assert.rejects(
    withModel(echo([2, 3, 3, 17], PIXELS), { rknn: { zeroCopy: true } }),
    unsupported('zeroCopy cannot take "x"', "padding"),
  );
});

testDouble("a native form whose size its dimensions do not explain is left to the library", async () => {
  const settings = { spareBytes: 64 };
  for (const [shape, way] of [
    [[1, 3, 2, 5], "memory"],
    [[2, 3, 2, 5], "copies"],
  ]) {
    const counts = await withModel(echo(shape, PIXELS), { settings }, (model) =>
      assertTensor(model.runSync([pixelsFor(shape)], { native: true }).y, shape, lessHalf(pixelsFor(shape))),
    );
    assert.equal(wayOf(counts), way);
  }
  const [image, tiled] = [float(1, 3, 2, 5), float(1, 18, 2, 5)];
  const onnx = writeModel({
    inputs: { x: image },
    outputs: { y: tiled },
    nodes: [node("Concat", Array(6).fill("x"), ["y"], { axis: 1 })],
  });
  const counts = await withModel(writeRknn(onnx, { x: PIXELS, y: { ...PIXELS, std: [1] } }), { settings }, (model) => {
    const pixels = pixelsFor(image.shape);
    assertTensor(model.runSync([pixels], { native: true }).y, tiled.shape, Array(6).fill(lessHalf(pixels)).flat());
  });
  assert.deepEqual([wayOf(counts), counts["bound as NC1HWC2"]], ["memory", undefined]);
  await assert.rejects(
    withModel(echo(tiled.shape, PIXELS), { settings, rknn: { inputType: "stored" } }),
    unsupported('"x"', "not documented"),
  );
});

testDouble("memory is bound once and synchronised for each run, in the libraries that have those calls", async () => {
  const cases = [
    [{}, { rknn_create_mem: 4, rknn_set_io_mem: 4, rknn_mem_sync: 9 }],
    [{ flags: ["-DOLD"] }, { rknn_create_mem: 4, rknn_set_io_mem: 4 }],
    [{ flags: ["-DPLAIN"] }, { rknn_inputs_set: 3 }],
    [{ rknn: { zeroCopy: false } }, { rknn_inputs_set: 3 }],
  ];
  for (const [config, wanted] of cases) {
    const counts = await withModel(pair(SHAPE, [1]), config, (model) => {
      for (const pixels of [1, 2, 3].map((seed) => pixelsFor(SHAPE, seed)))
        assertTensor(model.runSync([pixels, [0n]], { outputs: ["y"], native: true }).y, SHAPE, lessHalf(pixels));
    });
    const calls = Object.entries(counts).filter(([name]) => /create_mem|io_mem|sync|inputs_set/.test(name));
    assert.deepEqual(Object.fromEntries(calls), wanted);
  }
  const rknn = { zeroCopy: true };
  await assert.rejects(withModel(echo(SHAPE, PIXELS), { rknn, flags: ["-DPLAIN"] }), unsupported("rknn_set_io_mem"));
  await assert.rejects(withModel(echo(SHAPE, {}), { rknn }), unsupported("zeroCopy", 'must convert "x"'));
});

testDouble("a dynamic model takes the shapes that it was converted for, and lists them", async () => {
  const shapes = [
    [
      [1, 3, 2, 3],
      [1, 2],
    ],
    [
      [1, 3, 6, 19],
      [1, 4],
    ],
    [
      [1, 3, 2, 5],
      [1, 4],
    ],
  ];
  const source = pair([1, 3, "h", "w"], [1, "n"], PIXELS, { shapes });
  for (const zeroCopy of [true, false])
    await withModel(source, { rknn: { zeroCopy } }, async (model, control) => {
      assert.deepEqual(
        [...model.inputs, ...model.outputs].map(({ shape }) => shape),
        [
          [1, -1, -1, 3],
          [1, -1],
          [1, 3, -1, -1],
          [1, -1],
        ],
      );
      const before = control.read().counts.rknn_set_input_shapes;
      for (const [image, ids] of [0, 1, 1, 2, 0].map((at) => shapes[at])) {
        const [pixels, numbers] = [pixelsFor(image), [5n, 6n, 7n, 8n].slice(0, ids[1])];
        model.resizeInput("x", nhwc(image));
        model.resizeInput("ids", ids);
        model.setInput("x", pixels.data);
        model.setInput("ids", numbers);
        await model.invoke();
        assertTensor(model.getOutput("y", { native: true }), image, lessHalf(pixels));
        assertTensor(model.getOutput("same"), ids, numbers);

        // Each of these two is in its input's list, but not with the other.
        assert.throws(
          () => model.runSync([pixelsFor([1, 3, 2, 3]), Tensor.alloc("int64", [1, 4])]),
          invalid(
            "not converted for [1, 2, 3, 3] with [1, 4].",
            "It takes [1, 2, 3, 3] with [1, 2] or [1, 6, 19, 3] with [1, 4] or [1, 2, 5, 3] with [1, 4]",
          ),
        );
      }
      const { rknn_set_input_shapes, rknn_create_mem } = control.read().counts;
      assert.deepEqual([rknn_set_input_shapes - before, rknn_create_mem], [4, zeroCopy ? 4 : undefined]);
    });
});

testDouble("a model can have 512 shapes, of which an error lists the first", async () => {
  const shapes = Array.from({ length: 512 }, (_, at) => [[1, at + 1]]);
  await withModel(writeRknn(identity(float(1, "n")), { x: {}, y: {} }, { shapes }), {}, (model) => {
    assertTensor(model.runSync([Tensor.from(ramp(512), [1, 512])]).y, [1, 512], ramp(512));
    assert.throws(
      () => model.runSync([Tensor.alloc("float32", [1, 513])]),
      invalid("[1, 1] or [1, 2] or", /\], or \d+ more$/),
    );
  });
});
