// An Aipp alone: Ascend's check values, the helpers, its refusals and the parameter block.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { Aipp, TenonError, Tensor } from "../../../src/mod.ts";
import { assertNear, assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { noise } from "../../support/kernels.ts";
import { fixture } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const PIXELS = { dtype: "uint8", layout: "NHWC" };

/** The output for a 2×2 frame of one colour. */
function onePixel(bytes, options, output = PIXELS) {
  const [y, ...chroma] = bytes;
  const frame = /^(NV|YUV420)/.test(options.format) ? [y, y, y, y, ...chroma] : Array(4).fill(bytes).flat();
  return new Aipp({ width: 2, height: 2, crop: { width: 1, height: 1 }, ...options }).apply(
    Uint8Array.from(frame),
    output,
  ).data;
}

test("colour conversion gives the check values", () => {
  for (const [format, csc, bytes, wanted] of [
    ["NV12", { to: "RGB" }, [235, 128, 128], [255, 255, 255]],
    ["NV12", { to: "RGB", standard: "bt601" }, [100, 110, 140], [117, 95, 62]],
    ["NV21", { to: "BGR" }, [100, 140, 110], [62, 95, 117]],
    ["YUV420SP_U8", { to: "RGB", standard: "jpeg" }, [100, 110, 140], [117, 98, 68]],
    ["RGB", { to: "YUV" }, [255, 0, 0], [82, 90, 240]],
    ["BGR", { to: "YVU", standard: "bt601-full" }, [0, 0, 255], [77, 255, 85]],
    ["RGB", { to: "GRAY" }, [255, 0, 0], [76]],
    ["NV12", { to: "GRAY" }, [100, 110, 140], [100]],
    ["NV12", { to: "YVU" }, [100, 110, 140], [100, 140, 110]],
    ["RGBA", { to: "BGR" }, [1, 2, 3, 4], [3, 2, 1]],
    ["GRAY", { to: "RGB" }, [9], [9, 9, 9]],
  ])
    assert.deepEqual([...onePixel(bytes, { format, csc })], wanted, `${format} ${JSON.stringify(csc)}`);
});

test("each preset is its standard's arithmetic, to within its 8-bit coefficients", () => {
  for (const standard of ["bt601", "bt601-full", "bt709", "bt709-full"]) {
    const [kr, kb] = standard.startsWith("bt601") ? [0.299, 0.114] : [0.2126, 0.0722];
    const [black, luma, chroma] = standard.endsWith("full") ? [0, 1, 1] : [16, 219 / 255, 224 / 255];
    for (let seed = 0; seed < 200; seed += 2) {
      const [r, g, b] = noise(9, seed).subarray(6);
      const y = kr * r + (1 - kr - kb) * g + kb * b;
      const yuv = [black + luma * y, 128 + (chroma * (b - y)) / (2 - 2 * kb), 128 + (chroma * (r - y)) / (2 - 2 * kr)];
      assertNear(onePixel([r, g, b], { format: "RGB", csc: { to: "YUV", standard } }), yuv, 2);
      assertNear(onePixel(yuv.map(Math.round), { format: "NV12", csc: { to: "RGB", standard } }), [r, g, b], 2);
    }
  }
});

test("the swaps of a four-byte pixel are Ascend's", () => {
  for (const [bytes, swapAx, swapRbUv] of [
    [[1, 2, 3, 9], false, false],
    [[3, 2, 1, 9], false, true],
    [[9, 1, 2, 3], true, false],
    [[9, 3, 2, 1], true, true],
  ])
    assert.deepEqual([...onePixel(bytes, { format: "XRGB8888_U8", swapAx, swapRbUv })], [1, 2, 3]);
});

test("float16 gives the check values, and the other types follow their own rules", () => {
  const bitsOf = (level, options) => {
    const { buffer, byteOffset } = onePixel([level], { format: "GRAY", ...options }, { dtype: "float16" });
    return new Uint16Array(buffer, byteOffset, 1)[0];
  };
  const imagenet = { min: 123.675, varReci: 0.0171248 };
  assert.deepEqual(
    [bitsOf(255, { varReci: 1 / 255 }), bitsOf(0, { mean: 104 }), bitsOf(200, imagenet)],
    [0x3c00, 0xd680, 0x3d3a],
  );
  const as = (output) => onePixel([200], { format: "GRAY", mean: 10, ...imagenet }, output)[0];
  assertNear([as({})], [(200 - 10 - 123.675) * 0.0171248], 1e-6);
  assert.equal(as({ dtype: "int8", quantization: { scale: 0.1, zeroPoint: -3 } }), 8);
  assert.equal(onePixel([200], { format: "GRAY", mean: 60 }, { dtype: "int8" })[0], 127);
});

test("stretch, centre crop and letterbox place the picture, and boxes map back to the frame", () => {
  const frame = Uint8Array.from({ length: 32 }, (_, at) => 10 * (at % 8));
  const fitting = (resize, more) =>
    new Aipp({ format: "GRAY", width: 8, height: 4, resize: { width: 4, height: 4, ...resize }, ...more });
  const rows = (...each) => each.flatMap((row) => (Array.isArray(row) ? row : Array(4).fill(row)));
  const [halved, middle] = [
    [5, 25, 45, 65],
    [20, 30, 40, 50],
  ];
  assertTensor(fitting().apply(frame), [1, 1, 4, 4], rows(halved, halved, halved, halved));
  assertTensor(fitting({ fit: "crop" }).apply(frame), [1, 1, 4, 4], rows(middle, middle, middle, middle));
  assertTensor(fitting({ fit: "letterbox" }).apply(frame), [1, 1, 4, 4], rows(114, halved, halved, 114));
  const scaled = halved.map((value) => value / 2);
  assertTensor(
    fitting({ fit: "letterbox" }, { varReci: 0.5 }).apply(frame),
    [1, 1, 4, 4],
    rows(57, scaled, scaled, 57),
  );
  assertTensor(
    fitting({ fit: "letterbox" }, { varReci: 0.5, padding: { value: 3 } }).apply(frame),
    [1, 1, 4, 4],
    rows(3, scaled, scaled, 3),
  );

  const whole = { x: 0, y: 0, width: 4, height: 4, score: 0.5 };
  assert.deepEqual(fitting({ fit: "crop", fraction: 0.5 }).toSource(whole), {
    x: 3,
    y: 1,
    width: 2,
    height: 2,
    score: 0.5,
  });
  assert.deepEqual(fitting({ fit: "letterbox" }).toSource(whole), { x: 0, y: 0, width: 8, height: 4, score: 0.5 });
  const hd = new Aipp({ format: "RGB", width: 1920, height: 1080, resize: { fit: "letterbox" } });
  const box = { x: 10, y: 150, width: 20, height: 30 };
  assert.throws(() => hd.toSource(box), invalid("resize's width or height"));
  assert.deepEqual(hd.fittedTo({ shape: [1, 640, 640, 3] }).toSource(box), { x: 30, y: 30, width: 60, height: 90 });
});

test("a batch is several crops of one frame, frames end to end, or an array of them", () => {
  const base = new Aipp({ format: "GRAY", width: 2, height: 1 });
  const crops = base.with({
    items: [{ crop: { x: 1, width: 1, height: 1 } }, { crop: { width: 1, height: 1 }, mean: 100 }],
  });
  const [a, b] = [Uint8Array.of(1, 2), Uint8ClampedArray.of(3, 4)];
  assertTensor(crops.apply(a), [2, 1, 1, 1], [2, -99]);
  for (const frames of [Uint8Array.of(1, 2, 3, 4), [a, b], [a.buffer, Buffer.from(b)]])
    assertTensor(crops.apply(frames), [2, 1, 1, 1], [2, -97]);
  assertTensor(base.apply([a, b, a]), [3, 1, 1, 2], [1, 2, 3, 4, 1, 2]);
  assert.equal(crops.toSource({ x: 0, y: 0, width: 1, height: 1 }, 0).x, 1);
  assert.throws(() => crops.apply([a, b, a]), invalid("2 items", "got 3"));
});

test("into is written in its own type and layout, even over the frame, and must fit", () => {
  const aipp = new Aipp({ format: "BGR", width: 2, height: 1 });
  const bytes = Uint8Array.of(1, 2, 3, 4, 5, 6);
  const into = Tensor.wrap(bytes, [1, 3, 1, 2]);
  assert.equal(aipp.apply(bytes, { into }), into);
  assert.deepEqual([...bytes], [3, 6, 2, 5, 1, 4]);
  for (const wrong of [
    Tensor.alloc("float32", [1, 3, 2, 1]),
    Tensor.alloc("float32", [1, 3, 1, 2], { layout: "NC4HW4" }),
  ])
    assert.throws(() => aipp.apply(bytes, { into: wrong, layout: "NCHW" }), invalid("[1, 3, 1, 2]", "into"));
  assert.throws(() => aipp.apply(bytes, { into, dtype: "int8" }), invalid("int8", "uint8"));
  assert.throws(() => aipp.apply(bytes, { dtype: "float64" }), unsupported("float64"));
  into.close();
  assert.throws(() => aipp.apply(bytes, { into }), tenonError("CLOSED"));
});

test("a frame of the wrong length is refused with both sizes, but may lack its last row's padding", () => {
  const aipp = new Aipp({
    format: "NV12",
    width: 1920,
    height: 1080,
    csc: { to: "RGB" },
    crop: { width: 2, height: 2 },
  });
  for (const length of [0, 3110399, 3110401, 6220800])
    assert.throws(
      () => aipp.apply(new Uint8Array(length)),
      invalid("1920×1080 NV12", "has 3110400 bytes", `got ${length}`),
    );
  for (const frame of [new Float32Array(3110400), [], [1, 2], "frame", null])
    assert.throws(() => aipp.apply(frame), invalid("must be a Uint8Array"));
  const padded = new Aipp({ format: "GRAY", width: 1, height: 2, stride: 4 });
  for (const length of [5, 8])
    assertTensor(padded.apply(Uint8Array.from({ length }, (_, at) => at)), [1, 1, 2, 1], [0, 4]);
  assert.throws(() => padded.apply(new Uint8Array(6)), invalid("stride of 4", "8 bytes", "got 6"));
});

test("impossible parameters are refused as the Aipp is made", () => {
  for (const [changes, ...parts] of [
    [{ format: undefined }, "needs a format"],
    [{ format: "nv12" }, '"NV12"'],
    [{ width: 16385 }, "width", "16384"],
    [{ height: 0.5 }, "height"],
    [{ stride: 63 }, "stride is 63", "64 bytes"],
    [{ heightStride: 47 }, "heightStride"],
    [{ crop: { x: 64 }, resize: { width: 5, height: 5 } }, "starts at 64, 0", "64×48"],
    [{ crop: { width: -1 } }, "crop.width"],
    [{ crop: { angle: 45 } }, "radians", "Math.PI / 180"],
    [{ crop: { x: 1, score: 1 } }, "is a detection"],
    [{ crop: { left: 1 } }, 'no option "left"'],
    [{ resize: { width: 0, height: 1 } }, "resize.width"],
    [{ resize: { width: 9, height: 9, fraction: 0.5 } }, "fraction"],
    [{ padding: { top: -1 } }, "padding.top"],
    [{ padding: { value: 1, color: 1 } }, "not both"],
    [{ mean: [1, 2] }, "2 of the 3"],
    [{ varReci: Number.NaN }, "varReci", "finite"],
    [{ csc: { matrix: [1] } }, "9 entries"],
    [{ csc: { matrix: Array(9).fill(0.5) } }, "whole number"],
    [{ csc: {} }, '"to"'],
    [{ format: "GRAY", csc: { matrix: Array(9).fill(1) } }, "grey"],
    [{ swapAx: true }, "swapAx", "NV12"],
    [{ items: [{}, { padding: { top: 1 } }] }, "item 1 gives 64×49"],
    [{ dynamic: true }, "dynamic", "format"],
  ])
    assert.throws(
      () => new Aipp({ format: "NV12", width: 64, height: 48, csc: { to: "RGB" }, ...changes }),
      invalid(...parts),
    );
  for (const changes of [{ stride: 1 }, { crop: { x: 64 } }, { mean: [1, 2] }, { swapAx: true }])
    assert.throws(() => new Aipp({ format: "RGB", width: 64, height: 48, resize: {}, ...changes }), invalid());
  const large = { format: "RGB", width: 1, height: 1, resize: { width: 16384, height: 16384 } };
  assert.throws(() => new Aipp({ ...large, padding: { left: 1 } }), tenonError("LIMIT_EXCEEDED", "16385"));
  assert.throws(
    () => new Aipp({ ...large, items: [{}, {}] }).apply(new Uint8Array(3)),
    tenonError("LIMIT_EXCEEDED", "bytes"),
  );
});

test("strict mode refuses what the chip would, and only strict mode does", () => {
  const base = {
    format: "NV12",
    width: 512,
    height: 256,
    csc: { to: "YUV" },
    resize: { width: 64, height: 64 },
    padding: { left: 32 },
    mean: 255,
  };
  assert.equal(new Aipp({ ...base, strict: true }).apply(new Uint8Array(512 * 384)).width, 96);
  for (const [changes, cause] of [
    [{ width: 4098, crop: { width: 64, height: 64 } }, "frame's width"],
    [{ height: 255 }, "even"],
    [{ crop: { x: 1, width: 64, height: 64 } }, "even"],
    [{ padding: { left: 33 } }, "padding"],
    [{ resize: { width: 31, height: 64 } }, "ratio"],
    [{ resize: { width: 1921, height: 64 } }, "1920"],
    [{ resize: { width: 64, height: 64, filter: "antialias" } }, "filter"],
    [{ mean: 256 }, "mean"],
    [{ mean: 0.5 }, "put it in min"],
    [{ min: -1 }, "min"],
    [{ varReci: 1e5 }, "varReci"],
    [{ csc: { matrix: Array(9).fill(32700) } }, "32676"],
    [{ format: "I420" }, "I420"],
    [{ stride: 640 }, "strides"],
    [{ crop: { x: 500, width: 64, height: 64 } }, "leaves the frame"],
    [{ crop: { angle: 1 } }, "turned"],
    [{ chromaStride: 640 }, "strides"],
    [{ items: Array(128).fill({}) }, "127"],
  ]) {
    const aipp = new Aipp({ ...base, ...changes });
    assert.throws(
      () => aipp.with({ strict: true }),
      (error) => error instanceof TenonError && error.message.includes(cause),
      cause,
    );
  }
});

test("a config gives the same tensor as the options that it means, and its faults have a line", () => {
  const frame = noise(1280 * 720 * 1.5, 1);
  const same = new Aipp({
    format: "NV21",
    width: 1280,
    height: 720,
    crop: { x: 280, width: 720, height: 700 },
    csc: { to: "RGB" },
    mean: [0, 2, 0],
    min: [127.5, 127, 0],
    varReci: [2 / 255, 1, 1],
  });
  const bytes = readFileSync(fixture("aipp/camera.cfg"));
  for (const config of [bytes, bytes.toString()])
    assertNear(Aipp.parse(config, { strict: true }).apply(frame).data, same.apply(frame).data, 0);

  const two = readFileSync(fixture("aipp/two-inputs.cfg"));
  assert.deepEqual(
    Aipp.parseAll(two).map(({ options }) => options.input),
    ["screen", "mask"],
  );
  assert.throws(() => Aipp.parse(two), invalid("2 aipp_op blocks", "parseAll"));
  assert.throws(
    () => Aipp.parse(bytes.toString().replace(": 280", ": 281"), { strict: true }),
    invalid("line 2", "even"),
  );
  assert.throws(
    () => Aipp.parse("aipp_op { aipp_mode: dynamic max_src_image_size: 9 }").apply(frame),
    invalid("dynamic"),
  );
  const tooLarge = "aipp_op { aipp_mode: static input_format: RGB888_U8\nmin_chn_1: 300 }";
  assert.deepEqual(Aipp.parse(tooLarge).options.min, [0, 300, 0, 0]);
  assert.throws(() => Aipp.parse(tooLarge, { strict: true }), invalid("line 2", "min_chn_1", "0 to 255"));
  assert.throws(() => Aipp.parse(7), invalid("text or bytes"));
});

/** The HiAI document's example, with a second item that uses the setters that it leaves out. */
const DYNAMIC = {
  format: "NV21",
  width: 256,
  height: 224,
  csc: { to: "BGR", standard: "jpeg" },
  items: [
    {
      crop: { width: 200, height: 200 },
      padding: { top: 12, bottom: 12, left: 12, right: 12 },
      mean: [104, 117, 123, 0],
    },
    {
      crop: { x: 2, y: 4, width: 100, height: 50 },
      resize: { width: 221, height: 217 },
      padding: { top: 3, bottom: 4, left: 1, right: 2 },
      min: [1, 2, 0.5, 4],
      varReci: 0.25,
    },
  ],
};

test("the parameter block has each field where Ascend has it", () => {
  const block = Buffer.from(new Aipp(DYNAMIC).toBlock());
  const wanted = Buffer.alloc(64 + 2 * 96);
  const put = (offset, Type, ...values) => wanted.set(new Uint8Array(Type.from(values).buffer), offset);
  put(0, Uint8Array, 1, 1, 1, 0, 2);
  put(8, Int32Array, 256, 224);
  put(16, Int16Array, 256, 454, 0, 256, -88, -183, 256, 0, 359);
  put(43, Uint8Array, 0, 128, 128);
  put(64, Uint8Array, 1, 0, 1);
  put(64 + 8, Int32Array, 0, 0, 200, 200, 0, 0, 0, 0, 12, 12, 12, 12);
  put(64 + 56, Uint16Array, 104, 117, 123, 0, 0, 0, 0, 0, 0x3c00, 0x3c00, 0x3c00, 0x3c00);
  put(160, Uint8Array, 1, 1, 1);
  put(160 + 8, Int32Array, 2, 4, 100, 50, 100, 50, 221, 217, 3, 4, 1, 2);
  put(160 + 64, Uint16Array, 0x3c00, 0x4000, 0x3800, 0x4400, 0x3400, 0x3400, 0x3400, 0x3c00);
  assert.equal(block.toString("hex"), wanted.toString("hex"));

  const [read, frame] = [Aipp.fromBlock(wanted), noise(256 * 336, 3)];
  assertNear(read.apply(frame).data, new Aipp(DYNAMIC).apply(frame).data, 0);
  assert.deepEqual([...read.toBlock()], [...wanted]);
  const single = Aipp.fromBlock(new Aipp({ format: "GRAY", width: 1, height: 1, mean: 1 }).toBlock());
  assertTensor(single.with({ mean: 5 }).apply([Uint8Array.of(7), Uint8Array.of(9)]), [2, 1, 1, 1], [2, 4]);
  assert.deepEqual(
    ["RGB", "ABGR", "GRAY"].map((format) =>
      [...new Aipp({ format, width: 2, height: 2 }).toBlock().subarray(0, 5)].join(),
    ),
    ["5,0,0,0,1", "2,0,1,1,1", "10,0,0,0,1"],
  );
});

test("what a block cannot hold is refused, and any bytes give an Aipp or a TenonError", () => {
  const base = new Aipp({ format: "RGB", width: 4, height: 4 });
  assert.throws(() => base.with({ format: "YUYV", csc: { to: "RGB" } }).toBlock(), unsupported("YUYV"));
  assert.throws(() => base.with({ padding: { top: 1, value: 2 } }).toBlock(), unsupported("pad with 0"));
  const block = new Aipp(DYNAMIC).toBlock();
  assert.throws(() => Aipp.fromBlock(block.subarray(0, 160)), invalid("256 bytes", "got 160"));
  assert.throws(() => Aipp.fromBlock(block.with(67, 1)), unsupported("rotated"));
  assert.throws(() => Aipp.fromBlock(block.with(66, 2)), unsupported("padding mode 2"));
  const changes = fc.array(fc.tuple(fc.nat(255), fc.nat(255)), { maxLength: 3 });
  const property = fc.property(changes, fc.oneof(fc.constant(256), fc.nat(256)), (edits, length) => {
    const bytes = edits.reduce((so, [at, value]) => so.with(at, value), block).subarray(0, length);
    try {
      return Aipp.fromBlock(bytes).toBlock()[4] === bytes[4];
    } catch (error) {
      return error instanceof TenonError;
    }
  });
  fc.assert(property, PROPERTY);
});

test("apply takes the uint8 Tensors that a run takes as frames, and names any other", () => {
  const aipp = new Aipp({ format: "RGB", width: 2, height: 1 });
  const bytes = Uint8Array.from({ length: 12 }, (_, at) => at);
  const frames = [bytes.subarray(0, 6), bytes.subarray(6)];
  assert.deepEqual(aipp.apply(Tensor.from(frames[0], [6])).data, aipp.apply(frames[0]).data);
  assert.deepEqual(aipp.apply(Tensor.from(bytes, [2, 6])).data, aipp.apply(frames).data);
  for (const other of [Tensor.from(bytes, [2, 2, 3]), Tensor.alloc("float32", [6]), [Tensor.alloc("uint8", [6])]])
    assert.throws(() => aipp.apply(other), invalid("got a Tensor", "pass its data"));
});
