// AIPP on the device, against a TEST DOUBLE that has arithmetic of its own.
import assert from "node:assert/strict";
import { bitsToHalf } from "../../../../src/api/tensor/half.ts";
import { Aipp, Interpreter, Tensor } from "../../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../../support/expect.ts";
import { noise } from "../../../support/kernels.ts";
import { identity, node, writeModel } from "../../../support/models.ts";
import { echo, onBoth, onCard, typeOf } from "./models.ts";
import { writeOm } from "./om-writer.ts";

const SHAPE = [1, 3, 6, 8];
const dynamic = (shape = SHAPE, more = {}, options = {}) => echo({ shape, maxSrcImageSize: 4096, ...more }, options);
const inSteps = dynamic([-1, 3, 6, 8], {}, { batches: [1, 2, 4] });
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);

const normalised = { mean: [124, 116, 104], min: [0.675, 0.28, 0.53], varReci: [0.0171248, 0.017507, -0.0174292] };
const camera = new Aipp({
  format: "NV12",
  width: 16,
  height: 12,
  crop: { x: 4, y: 2 },
  csc: { to: "RGB" },
  ...normalised,
});
const frameOf = (seed) => noise(16 * 18, seed);

/** What Tenon's own strict mode makes of the frames, in the chip's float16. */
function onCpu(aipp, frames, shape = SHAPE, layout = "NCHW") {
  const { data } = aipp.with({ strict: true }).fittedTo({ shape, layout }).apply(frames, { dtype: "float16", layout });
  return Array.from(new Uint16Array(data.buffer, data.byteOffset, data.length), (bits) => bitsToHalf("float16", bits));
}

onBoth("the device converts a frame as strict mode does, by every call", async (acl) => {
  await using attached = await acl.open(dynamic(), { aipp: camera });
  await using bare = await acl.open(dynamic());
  assert.deepEqual(bare.inputs, [
    {
      index: 0,
      name: "x",
      dtype: "uint8",
      shape: SHAPE,
      layout: "NCHW",
      aipp: { mode: "dynamic", largestFrame: 4096 },
    },
  ]);
  for (const [model, options] of [[attached], [bare, { aipp: camera }]]) {
    const check = (tensor, seed) => assertTensor(tensor, SHAPE, onCpu(camera, frameOf(seed)));
    const buffer = frameOf(1);
    const runs = [2, 4].map((seed) => {
      buffer.set(frameOf(seed));
      return model.run([buffer], { ...options, timeout: 60_000 });
    });
    buffer.fill(0);
    check((await runs[0]).y, 2);
    check((await runs[1]).y, 4);
    model.setInput("x", frameOf(6), options);
    check(model.runSync([Tensor.from(frameOf(8), [288])], options).y, 8);
    for (const invoke of ["invoke", "invokeSync"]) {
      await model[invoke]();
      check(model.getOutput(0), 6);
    }
    assert.equal(acl.take("frames converted"), 5);
  }
});

onCard("only the frame's own bytes go to the device", async (acl) => {
  await using model = await acl.open(dynamic(), { aipp: camera });
  model.runSync([frameOf(1)]);
  assert.deepEqual([acl.take("bytes to the device"), acl.take("aclmdlSetInputAIPP")], [288, 1]);
});

onCard("each format, swap, matrix, crop and padding gives strict mode's values, one after another", async (acl) => {
  await using model = await acl.open(dynamic());
  const sizes = { NV12: 1.5, NV21: 1.5, RGB: 3, BGR: 3, RGBA: 4, BGRA: 4, ARGB: 4, ABGR: 4 };
  const matrix = { matrix: [300, -20, 90, -400, 256, 7, 1, 2, 500], inputBias: [3, 100, 200], outputBias: [40, 0, 9] };
  const colours = [{ to: "BGR", standard: "bt709" }, undefined, { to: "YVU", standard: "jpeg" }, matrix];
  const places = [
    {
      width: 10,
      height: 8,
      crop: { x: 2, y: 2, width: 5, height: 3 },
      padding: { left: 1, right: 2, top: 3 },
      ...normalised,
    },
    { width: 8, height: 6, swapRbUv: true },
    { width: 6, height: 4, padding: { right: 2, top: 1, bottom: 1 }, varReci: 1 / 255 },
    { width: 12, height: 6, resize: { fit: "crop" }, min: 127.5 },
  ];
  let seed = 0;
  for (const [format, size] of Object.entries(sizes))
    for (const csc of colours)
      for (const place of places) {
        const aipp = new Aipp({ format, csc, ...place, ascendRules: true });
        const frame = noise(place.width * place.height * size, (seed += 2));
        model.setInput(0, frame, { aipp });
        model.invokeSync();
        assertTensor(model.getOutput(0), SHAPE, onCpu(aipp, frame));
      }
  assert.equal(acl.take("frames converted"), 128);
});

onCard("the documented values come out, in grey and in NHWC too", async (acl) => {
  await using colour = await acl.open(dynamic([1, 2, 2, 3], { format: "NHWC" }));
  const toRgb = new Aipp({ format: "NV12", csc: { to: "RGB" } });
  const { y } = colour.runSync([Uint8Array.of(100, 100, 100, 100, 110, 140)], { aipp: toRgb });
  assertTensor(y, [1, 2, 2, 3], new Array(4).fill([117, 95, 62]).flat());

  await using grey = await acl.open(dynamic([1, 1, 1, 2]));
  const scaled = new Aipp({ format: "GRAY", min: 123.675, varReci: 0.0171248 });
  assert.equal(grey.runSync([Uint8Array.of(200, 0)], { aipp: scaled }).y.data[0], bitsToHalf("float16", 0x3d3a));
  const toGrey = new Aipp({ format: "RGB", csc: { to: "GRAY" } });
  assertTensor(grey.runSync([Uint8Array.of(255, 0, 0, 0, 255, 0)], { aipp: toGrey }).y, [1, 1, 1, 2], [76, 149]);
});

onBoth("a batch has parameters for each item, from one frame or several, in any step", async (acl) => {
  await using model = await acl.open(inSteps, { aipp: camera });
  assert.deepEqual(
    [model.inputs.length, model.inputs[0].shape, model.inputs[0].aipp.largestFrame],
    [1, [-1, 3, 6, 8], 1024],
  );
  const crops = camera.with({ items: [0, 2, 6].map((at) => ({ crop: { x: at, y: at }, mean: at })) });
  const three = [2, 4, 6].map(frameOf);
  for (const [aipp, frames, rows, step] of [
    [crops, frameOf(1), 3, 4],
    [camera, frameOf(1), 1, 1],
    [crops, three, 3, 4],
    [camera, three.slice(1), 2, 2],
  ]) {
    assertTensor((await model.run([frames], { aipp })).y, SHAPE.with(0, rows), onCpu(aipp, frames));
    assert.equal(acl.take("frames converted"), step);
  }
  assert.throws(() => model.runSync([[...three, ...three]]), invalid("not compiled for [6, 3, 6, 8]"));

  await using fixed = await acl.open(dynamic([3, 3, 6, 8]), { aipp: camera });
  assertTensor(fixed.runSync([Buffer.concat(three)]).y, [3, 3, 6, 8], onCpu(camera, three));
});

onCard("a manager merges frames whose items differ, and keeps apart those whose formats do", async (acl) => {
  // Without `inexact`, the runs that check a batch would be counted too.
  await using manager = await acl.manage({ data: inSteps, batching: { maxBatch: 4, inexact: true } }, { aipp: camera });
  const aipps = [undefined, camera.with({ crop: { x: 8, y: 6 }, mean: 7 }), camera.with({ format: "NV21" }), undefined];
  const results = await Promise.all(aipps.map((aipp, at) => manager.process([frameOf(2 * at)], { aipp })));
  for (const [at, { y }] of results.entries()) assertTensor(y, SHAPE, onCpu(aipps[at] ?? camera, frameOf(2 * at)));
  assert.deepEqual(
    [acl.take("runs with a batch of 4"), acl.take("runs with a batch of 1"), acl.take("frames converted")],
    [1, 1, 5],
  );
  assertTensor(manager.processSync(manager.createInputs()).y, SHAPE, onCpu(camera, new Uint8Array(288)));
  const three = manager.createInputs("m", { batch: 3 });
  three.x.data.set(Buffer.concat([2, 4, 6].map(frameOf)));
  assertTensor((await manager.process(three)).y, [3, 3, 6, 8], onCpu(camera, [2, 4, 6].map(frameOf)));
  const sizesOf = (each) =>
    each.getTensorDimensions().inputs.map(({ n, c, h, w, dataType, size }) => [n, c, h, w, dataType, size]);
  assert.deepEqual(sizesOf(manager), [[4, 3, 6, 8, 3, 4 * 288]]);

  await using bare = await acl.manage({ data: dynamic() });
  assertTensor((await bare.process([frameOf(1)], { aipp: camera })).y, SHAPE, onCpu(camera, frameOf(1)));
  assert.deepEqual(sizesOf(bare), [[1, 3, 6, 8, 3, 4096]]);
  assert.throws(() => bare.createInputs(), invalid("only frames"));
});

onCard("each input is converted where it must be, and one Aipp serves both places", async (acl) => {
  const names = ["a", "b", "c"];
  const network = writeModel({
    inputs: Object.fromEntries(names.map((name) => [name, typeOf(SHAPE)])),
    outputs: Object.fromEntries(names.map((name) => [`${name}2`, typeOf(SHAPE)])),
    nodes: names.map((name) => node("Identity", [name], [`${name}2`])),
  });
  const onDevice = { shape: SHAPE, maxSrcImageSize: 300 };
  const [resized, mirrored] = [
    camera.with({ input: "b", crop: undefined, resize: {} }),
    camera.with({ input: "c", swapRbUv: true }),
  ];
  await using model = await acl.open(writeOm(network, [onDevice, { shape: SHAPE }, onDevice]), {
    aipp: [camera, resized, mirrored],
  });
  const { a2, b2, c2 } = await model.run([2, 4, 6].map(frameOf));
  assertTensor(a2, SHAPE, onCpu(camera, frameOf(2)));
  assertTensor(b2, SHAPE, resized.fittedTo(model.inputs[1]).apply(frameOf(4)).data);
  assertTensor(c2, SHAPE, onCpu(mirrored, frameOf(6)));
  assert.equal(acl.take("frames converted"), 2);

  await using elsewhere = await Interpreter.open(identity({ dtype: "float32", shape: SHAPE }), { aipp: camera });
  assertTensor(elsewhere.runSync([frameOf(2)]).y, SHAPE, camera.fittedTo(model.inputs[0]).apply(frameOf(2)).data);
  assertTensor(model.runSync([2, 4, 6].map(frameOf)).a2, SHAPE, a2.data);
});

onCard("what the chip cannot do fails the load or the run, and says what", async (acl) => {
  await using model = await acl.open(dynamic());
  const cases = [
    [{ crop: undefined, resize: {} }, 288, unsupported("cannot resize 16×12 to 8×6")],
    [{ format: "I420" }, 288, unsupported("the format I420")],
    [{ heightStride: 16 }, 384, unsupported("strides", "crop it")],
    [{ crop: { x: 1 } }, 288, unsupported("must be even")],
    [{ mean: 0.5 }, 288, unsupported("fraction in mean")],
    [{ min: -1 }, 288, unsupported("min must be from 0")],
    [{ padding: { top: 1, value: 5 } }, 288, unsupported("only pad with 0")],
    [{ padding: { top: 1, color: 114 } }, 288, unsupported("padding color")],
    [{ width: 64, height: 64 }, 6144, tenonError("LIMIT_EXCEEDED", "4096", "6144", "max_src_image_size")],
    [{ crop: { width: 4 } }, 288, invalid('"x"')],
    [{ csc: { to: "GRAY" } }, 288, invalid("1 channels")],
  ];
  for (const [changes, size, refusal] of cases) {
    const aipp = camera.with(changes);
    await assert.rejects(acl.open(dynamic(), { aipp }), refusal);
    await assert.rejects(model.run([new Uint8Array(size)], { aipp }), refusal);
    assert.throws(() => model.setInput(0, new Uint8Array(size), { aipp }), refusal);
  }
  for (const feed of [frameOf(1), Tensor.alloc("uint8", SHAPE)])
    assert.throws(() => model.runSync([feed]), invalid("dynamic AIPP", "with an Aipp"));
  assert.throws(() => model.getInput(0), unsupported("on the device"));
  assert.equal(acl.take("aclmdlExecute"), 0);

  await using wide = await acl.open(dynamic([1, 1, 1, 1100]), {
    aipp: new Aipp({ format: "GRAY", padding: { left: 2 } }),
  });
  assert.throws(() => wide.runSync([new Uint8Array(1098)]), unsupported('the Aipp of input "x"', "width of 1080"));
  await assert.rejects(
    acl.open(
      dynamic(
        [1, 3, -1, -1],
        {},
        {
          imageSizes: [
            [2, 2],
            [4, 4],
          ],
        },
      ),
    ),
    unsupported("no size but the batch"),
  );
  await assert.rejects(acl.open(dynamic([-1, 3, 6, 8], {}, { open: true })), unsupported("no size but the batch"));
});

onCard("the config that compiled a dynamic AIPP can be attached", async (acl) => {
  await using model = await acl.open(dynamic(), {
    aipp: Aipp.parse("aipp_op { aipp_mode: dynamic max_src_image_size: 4096 }"),
  });
  assertTensor(model.runSync([frameOf(1)], { aipp: camera }).y, SHAPE, onCpu(camera, frameOf(1)));
  assert.throws(() => model.runSync([frameOf(1)]), invalid("give the run an Aipp"));
});

const BT601 = { matrix: [298, 0, 409, 298, -100, -208, 298, 516, 0], inputBias: [16, 128, 128] };

onBoth("a static AIPP's input is the frames' bytes", async (acl) => {
  const aipp = { inputFormat: "YUV420SP_U8", size: [16, 12], crop: [4, 2, 8, 6], ...BT601, ...normalised };
  const source = echo({ shape: SHAPE, aipp });
  await using model = await acl.open(source);
  assert.deepEqual(model.inputs, [
    {
      index: 0,
      name: "x",
      dtype: "uint8",
      shape: [1, 18, 16, 1],
      layout: "NHWC",
      aipp: { mode: "static", format: "YUV420SP_U8" },
    },
  ]);
  assertTensor((await model.run([frameOf(1)])).y, SHAPE, onCpu(camera, frameOf(1)));
  assert.equal(acl.take("frames converted"), 1);
  await assert.rejects(acl.open(source, { aipp: camera }), unsupported("static AIPP", "YUV420SP_U8", '{ to: "NV12" }'));
  const photo = new Aipp({ format: "RGB", width: 31, height: 20, csc: { to: "NV12" }, resize: { fit: "letterbox" } });
  const pixels = noise(31 * 20 * 3, 1);
  const made = photo.fittedTo(model.inputs[0]).apply(pixels).data;
  assertTensor((await model.run([pixels], { aipp: photo })).y, SHAPE, onCpu(camera, made));
  await using manager = await acl.manage({ data: source });
  const [{ dataType, size }] = manager.getTensorDimensions().inputs;
  assert.deepEqual([dataType, size], [3, 288]);

  const anySize = { shape: [1, 3, -1, -1], aipp: { inputFormat: "YUV420SP_U8", ...BT601 } };
  await using sized = await acl.open(
    echo(anySize, {
      imageSizes: [
        [6, 8],
        [12, 16],
      ],
    }),
  );
  const whole = new Aipp({ format: "NV12", csc: { to: "RGB" } });
  assertTensor(sized.runSync([Tensor.from(noise(72, 1), [1, 9, 8, 1])]).y, SHAPE, onCpu(whole, noise(72, 1)));
});

onCard("the CPU can resize for a static AIPP, but not normalise for it", async (acl) => {
  const source = echo({ shape: SHAPE, aipp: { inputFormat: "RGB888_U8", ...normalised } });
  const resized = new Aipp({ format: "NV12", width: 16, height: 12, csc: { to: "RGB" }, resize: {} });
  await using model = await acl.open(source, { aipp: resized });
  const pixels = resized.fittedTo(model.inputs[0]).apply(frameOf(1), { dtype: "uint8", layout: "NHWC" }).data;
  assertTensor(model.runSync([frameOf(1)]).y, SHAPE, onCpu(new Aipp({ format: "RGB", ...normalised }), pixels));
  assert.throws(() => model.runSync([frameOf(1)], { aipp: resized.with({ varReci: 0.5 }) }), unsupported("normalises"));
});
