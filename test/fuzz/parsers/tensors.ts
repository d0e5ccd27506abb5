// Tensors and images in files.
import assert from "node:assert/strict";
import { readNpy, writeNpy } from "../../../src/api/tensor/npy.ts";
import { deserializeTensor, serializeTensor, tensors } from "../../../src/graph.ts";
import { Tensor } from "../../../src/mod.ts";
import { readImage } from "../../../src/vision.ts";
import { bmp } from "../../support/bmp.ts";
import { assertSame } from "../../support/samples.ts";
import { assertInProportion, saved } from "./fuzzer.ts";

const CODES = ["INVALID_ARGUMENT", "UNSUPPORTED", "LIMIT_EXCEEDED"];

export const npyFiles = () => ({
  samples: saved(
    ...["text", "column-major", "big-endian", "float16", "int64", "scalar"].map((name) => `npy/${name}.npy`),
  )
    .map((file) => [file.subarray(10, 10 + file.readUInt16LE(8)), file.subarray(10 + file.readUInt16LE(8))])
    .concat([["{'descr': '|S2', 'fortran_order': True, 'shape': (0, 3), }", ""]])
    .flatMap((parts) => [1, 2].map((version) => ({ parts, version }))),
  forms: ["text", "binary"],
  tokens: ["True", "False", "U0", "S0", "S1", "U1", "b1", "f8", "u2", "O", "0", "24L", "'shape':()"],
  codes: CODES,
  runs: 4000,
  join([header, data], { version }) {
    const length = new Uint8Array(Uint32Array.of(header.length).buffer, 0, 2 * version);
    return Buffer.concat([Buffer.from("\x93NUMPY", "latin1"), Uint8Array.of(version, 0), length, header, data]);
  },
  read: (bytes) => readNpy(bytes, "a.npy"),
  check(tensor, input) {
    assertInProportion(tensor.data.length, input, 1);
    assertSame(readNpy(writeNpy(tensor), "b.npy"), tensor);
  },
});

export const serialisedTensors = () => ({
  samples: [
    ...saved(...["image", "plain", "strings"].map((name) => `formats/tensor-v1-${name}.bin`)),
    ...[
      Tensor.alloc("float16", [1, 3, 1, 2], { layout: "NC4HW4" }),
      Tensor.alloc("int64", [2, 0]),
      tensors.create("AippDynamicParaTensor"),
      tensors.create({ type: "AINeuralNetworkBuffer", parameters: [{ name: "channel", value: 2 }] }),
    ].map((tensor) => Buffer.from(serializeTensor(tensor))),
  ].map((file) => ({
    parts: [file.subarray(24, 24 + file.readUInt32LE(12)), file.subarray(24 + file.readUInt32LE(12))],
  })),
  forms: ["json", "binary"],
  tokens: `string bool uint8 NC4HW4 NHWC layout dtype shape type size width height data_type batch_count NV12
    AINeuralNetworkBuffer AISimpleTensor AIImageBuffer subParameters`.split(/\s+/),
  codes: CODES,
  runs: 4000,
  join([description, data]) {
    const sizes = Uint32Array.of(1, description.length, data.length, 0);
    return Buffer.concat([Buffer.from("TENONTSR"), new Uint8Array(sizes.buffer), description, data]);
  },
  read: deserializeTensor,
  check(tensor, input) {
    assertInProportion(tensor.data.length, input, 1);
    const again = deserializeTensor(serializeTensor(tensor));
    assertSame(again, tensor);
    assert.deepEqual([again.layout, again.description], [tensor.layout, tensor.description]);
  },
});

const PALETTE = [0xff0000, 0xff00, 0xff, 0xffffff];
const RUNS = [3, 1, 0, 0, 0, 2, 1, 0, 2, 2, 0, 1];
const rowsOf = (size) => [90, 200].map((level) => Array(size).fill(level));

export const bmpFiles = () => ({
  samples: [
    ...[1, 4, 8].map((depth) =>
      bmp({
        depth,
        table: PALETTE,
        colours: 4,
        rows: [
          [1, 2, 3],
          [3, 2, 1],
        ],
      }),
    ),
    bmp({ depth: 24, height: -2, rows: rowsOf(9) }),
    bmp({ depth: 16, compression: 3, table: [0xf800, 0x7e0, 0x1f], rows: rowsOf(6) }),
    bmp({ depth: 32, header: 124, compression: 3, table: [...PALETTE.slice(0, 3), 0xff000000], rows: rowsOf(12) }),
    ...[8, 4].map((depth, at) =>
      bmp({ depth, compression: at + 1, table: PALETTE, colours: 4, rows: [RUNS], height: 2 }),
    ),
  ].map((file) => file.subarray(2)),
  forms: ["binary"],
  codes: CODES,
  runs: 4000,
  // Without its mark, the file would go to sharp.
  read: (bytes) => readImage(Buffer.concat([Buffer.from("BM"), bytes])),
  check({ data, width, height }, input) {
    assert.ok(width > 0 && height > 0 && data.length === 3 * width * height);
    // Two bytes can be a run of 255 pixels.
    assertInProportion(width * height, input, 128);
  },
});
