// What an Aipp does where nothing is said, and its refusal of what would be wrong or have no effect.
import assert from "node:assert/strict";
import fc from "fast-check";
import { Aipp, Interpreter, Tensor } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { openBranches } from "../../support/branches.ts";
import { assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { noise } from "../../support/kernels.ts";
import { identity } from "../../support/models.ts";
import { test, testWith } from "../../support/test.ts";

const LEVELS = Uint8Array.from({ length: 256 }, (_, level) => level);
const ramp = new Aipp({ format: "GRAY", width: 256, height: 1 });
const less = (levels, amount) => Array.from(levels, (level) => level - amount);
const PLUS_MINUS_ONE = { dtype: "uint8", quantization: { scale: 1 / 128, zeroPoint: 128 } };
const configWith = (fields) =>
  Aipp.parse(
    `aipp_op { aipp_mode: static input_format: YUV400_U8 src_image_size_w: 256 src_image_size_h: 1 ${fields} }`,
  );

test("with no normalisation, the levels span an 8-bit type whatever its quantisation", () => {
  for (const quantization of [undefined, { scale: 1 / 128, zeroPoint: 128 }, { scale: 0.0186, zeroPoint: -14 }]) {
    assertTensor(ramp.apply(LEVELS, { dtype: "uint8", quantization }), [1, 1, 1, 256], LEVELS);
    assertTensor(ramp.apply(LEVELS, { dtype: "int8", quantization }), [1, 1, 1, 256], less(LEVELS, 128));
  }
  const mixed = ramp.with({ crop: { x: 200, width: 1, height: 1 }, items: [{}, { varReci: 1 / 400 }] });
  assertTensor(mixed.apply(LEVELS, PLUS_MINUS_ONE), [2, 1, 1, 1], [200, 192]);
});

testWith(["tflite"], "a quantised model gets the levels, and native never loses a normalisation", async () => {
  const plain = new Aipp({ format: "RGB", width: 17, height: 13 });
  const frame = noise(17 * 13 * 3, 1);
  await using model = await openBranches(ROWS["LiteRT, int8"], undefined, { aipp: plain });
  const stored = (options) => {
    model.setInput(0, frame, options);
    return [...model.getInput(0).data];
  };
  assert.deepEqual(stored(), less(frame, 128));
  assert.deepEqual(stored({ native: true }), less(frame, 128));
  const shifted = less(frame, 120).map((value) => Math.min(value, 127));
  assert.deepEqual(stored({ native: true, aipp: plain.with({ mean: 120 }) }), shifted);
  const scaled = plain.with({ mean: 128, varReci: 1 / 256 });
  assert.deepEqual(stored({ native: true, aipp: scaled }), stored({ aipp: scaled }));
  await assert.rejects(
    openBranches(ROWS["LiteRT, int8"], undefined, { aipp: plain.with({ mean: 0 }) }),
    invalid("saturate"),
  );
});

test("a normalisation is refused if about half of the levels would saturate", () => {
  assert.throws(
    () => ramp.with({ mean: 0, varReci: 1 }).apply(LEVELS, PLUS_MINUS_ONE),
    invalid("from 0 to 255", "uint8 input holds only -1 to 0.9922", "255 of the 256"),
  );
  const zeroToOne = { dtype: "int8", quantization: { scale: 1 / 255, zeroPoint: -128 } };
  assert.throws(
    () => ramp.with({ mean: 127.5, varReci: 1 / 127.5 }).apply(LEVELS, zeroToOne),
    invalid("-1 to 1", "0 to 1"),
  );
  assert.throws(() => ramp.with({ mean: 0 }).apply(LEVELS, { dtype: "int8" }), invalid("-128 to 127"));
  const wide = { dtype: "int16", quantization: { scale: 2 ** -15, zeroPoint: 0 } };
  assert.throws(() => ramp.apply(LEVELS, wide), invalid("saturate"));

  const numbers = [fc.integer({ min: -99, max: 300 }), fc.constantFrom(1, 1 / 58, -1 / 71, 1 / 255, 0)];
  const property = fc.property(
    ...numbers,
    fc.constantFrom(0.0031, 0.0083, 0.97),
    fc.nat(255),
    (mean, varReci, scale, zeroPoint) => {
      const stored = Array.from(LEVELS, (level) => Math.round(((level - mean) * varReci) / scale) + zeroPoint);
      const convert = () =>
        ramp.with({ mean, varReci }).apply(LEVELS, { dtype: "uint8", quantization: { scale, zeroPoint } });
      if (stored.filter((value) => value < 0 || value > 255).length < 127) convert();
      else assert.throws(convert, invalid("saturate"));
    },
  );
  fc.assert(property, PROPERTY);
});

test("an option that would have no effect is refused", () => {
  const matrix = [256, 0, 0, 0, 256, 0, 0, 0, 256];
  const [nv12, grey] = [{ format: "NV12", csc: { to: "RGB" } }, { to: "GRAY" }];
  for (const [options, output, ...parts] of [
    ...["NV12", "NV21", "I420", "YUYV", "YUV420SP_U8"].map((format) => [
      { format },
      {},
      "needs a csc",
      '{ to: "YUV" }',
    ]),
    [{ mean: 1 }, { dtype: "uint8" }, "mean has no effect on uint8"],
    [{ items: [{}, { varReci: [1, 1, 0.5] }] }, { dtype: "uint8" }, "varReci has no effect"],
    [{ mean: 128, min: 1 }, { dtype: "int8" }, "min has no effect on int8"],
    [{ mean: 128, varReci: 0.5 }, { dtype: "int8" }, "varReci has no effect on int8"],
    [{ csc: grey, mean: [1, 2, 3] }, {}, "mean has 3", "grey"],
    [{ csc: grey, padding: { top: 1, color: [1, 2, 3] } }, {}, "padding.color has 3"],
    [{ csc: { to: "BGR", standard: "bt709" } }, {}, "standard has no effect from RGB to BGR"],
    [{ ...nv12, csc: { to: "NV12", standard: "bt709" } }, {}, "standard has no effect"],
    [{ ...nv12, csc: { to: "GRAY", standard: "bt709" } }, {}, "standard has no effect"],
    [{ csc: { matrix, inputBias: [0, 1, 0] } }, {}, "inputBias has no effect on RGB"],
    [{ ...nv12, csc: { matrix, outputBias: [0, 1, 0] } }, {}, "outputBias has no effect on NV12"],
    [{ format: "GRAY", swapRbUv: true }, {}, "swapRbUv"],
    [{ ...nv12, csc: grey, swapRbUv: true }, {}, "swapRbUv"],
    [{ padding: { color: 9 }, resize: { width: 4, height: 1 } }, {}, "nothing to fill"],
    [{ chromaStride: 8 }, {}, "chromaStride is for NV12"],
    [{ ...nv12, format: "YUYV", chromaStride: 8 }, {}, "chromaStride is for NV12"],
    [{ ...nv12, chromaStride: 1 }, {}, "chromaStride is 1", "2 bytes"],
  ]) {
    const frame = new Uint8Array(options.format === "NV12" ? 6 : 12);
    assert.throws(
      () => new Aipp({ format: "RGB", width: 2, height: 2, ...options }).apply(frame, output),
      invalid(...parts),
    );
  }
});

test("a run's own maxFrameBytes holds beside the model's", async () => {
  const dynamic = new Aipp({ dynamic: true, maxFrameBytes: 999 });
  await using model = await Interpreter.open(identity({ dtype: "uint8", shape: [1, 1, 1, 256] }), { aipp: dynamic });
  assert.throws(
    () => model.runSync([LEVELS], { aipp: ramp.with({ maxFrameBytes: 9 }) }),
    tenonError("LIMIT_EXCEEDED", "is 9"),
  );
});

test("config files and parameter blocks keep Ascend's meaning", () => {
  const yuv = Aipp.parse(
    "aipp_op { aipp_mode: static input_format: YUV420SP_U8 src_image_size_w: 2 src_image_size_h: 2 }",
  );
  for (const aipp of [yuv, Aipp.fromBlock(yuv.toBlock()), new Aipp(yuv.options)])
    assertTensor(aipp.apply(Uint8Array.of(1, 2, 3, 4, 5, 6)), [1, 3, 2, 2], [1, 2, 3, 4, 5, 5, 5, 5, 6, 6, 6, 6]);
  const normalising = configWith("mean_chn_0: 128 var_reci_chn_0: 0.5");
  assertTensor(normalising.apply(LEVELS, { dtype: "uint8" }), [1, 1, 1, 256], LEVELS);
  assertTensor(normalising.apply(LEVELS, { dtype: "int8" }), [1, 1, 1, 256], less(LEVELS, 128));
  assert.deepEqual([...configWith("").apply(LEVELS, { dtype: "int8" }).data.subarray(126, 129)], [126, 127, 127]);
  for (const aipp of [configWith("mean_chn_0: 0"), Aipp.fromBlock(ramp.toBlock())])
    assertTensor(aipp.apply(LEVELS, PLUS_MINUS_ONE), [1, 1, 1, 256], LEVELS);
});

test("NV12 is an output, alone and in a run", async () => {
  const frame = noise(36, 1);
  const same = new Aipp({ format: "NV12", width: 6, height: 4, csc: { to: "NV12" } });
  assertTensor(same.apply(frame), [1, 6, 6, 1], frame);
  const swapped = frame.map((_, at) => frame[at < 24 ? at : at ^ 1]);
  assertTensor(
    same.with({ csc: { to: "NV21" } }).apply(frame, { into: Tensor.alloc("uint8", [1, 1, 6, 6], { layout: "NCHW" }) }),
    [1, 1, 6, 6],
    swapped,
  );

  const red = new Aipp({ format: "RGB", width: 1, height: 1, csc: { to: "NV12" }, resize: { fit: "letterbox" } });
  await using model = await Interpreter.open(identity({ dtype: "uint8", shape: [1, 3, 6, 1] }), { aipp: red });
  const row = [114, 114, 82, 82, 114, 114];
  assertTensor(
    (await model.run([Uint8Array.of(255, 0, 0)])).y,
    [1, 3, 6, 1],
    [...row, ...row, 128, 128, 90, 240, 128, 128],
  );
  assert.deepEqual(red.fittedTo(model.inputs[0]).options.resize, { width: 6, height: 2, fit: "letterbox" });

  assert.throws(() => same.apply(frame, { dtype: "float32" }), invalid("uint8", "float32"));
  assert.throws(() => same.with({ crop: { width: 3, height: 2 } }), invalid("even sides", "3×2"));
  assert.throws(() => red.fittedTo({ shape: [1, 6, 6, 3] }), invalid("1.5 × height"));
  assert.throws(() => same.toBlock(), tenonError("UNSUPPORTED", "NV12 or NV21 as its output"));
});
