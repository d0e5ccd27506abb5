import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { inspect } from "node:util";
import fc from "fast-check";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { bitsToHalf, halfToBits } from "../../../src/api/tensor/half.ts";
import { Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { ramp } from "../../support/models.ts";
import { runProgram } from "../../support/process.ts";
import { test } from "../../support/test.ts";

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Float16Array,
  bfloat16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

test("alloc gives zeroed, aligned data with spare bytes behind it, for any dtype and shape", () => {
  const shapes = fc.array(fc.nat(20), { maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...Object.keys(ARRAYS)), shapes, (dtype, shape) => {
      using tensor = Tensor.alloc(dtype, shape);
      const { data } = tensor;
      assert.ok(data instanceof ARRAYS[dtype]);
      assert.equal(
        data.length,
        shape.reduce((a, b) => a * b, 1),
      );
      assert.deepEqual([tensor.dtype, tensor.elementCount, tensor.byteLength], [dtype, data.length, data.byteLength]);
      assert.ok(tensor.address > 0n && tensor.address % 512n === 0n);
      assert.ok(data.buffer.byteLength - data.byteOffset - data.byteLength >= 64);
      assert.ok(new Uint8Array(data.buffer).every((byte) => byte === 0));
      new Uint8Array(data.buffer).fill(255);
    }),
    PROPERTY,
  );
});

test("string tensors hold strings and have no address", () => {
  assertTensor(Tensor.alloc("string", [2]), [2], ["", ""]);
  const words = Tensor.from(["a", "模"], [1, 2]);
  assert.deepEqual([words.dtype, words.byteLength], ["string", 4]);
  assert.throws(() => words.address, tenonError("UNSUPPORTED"));
  assert.deepEqual(
    DTYPES.filter((dtype) => !(dtype in ARRAYS)),
    ["string"],
  );
});

test("from copies, and takes its dtype from the values", () => {
  const source = ramp(4);
  const tensor = Tensor.from(source, [2, 2]);
  source.fill(9);
  assertTensor(tensor, [2, 2], [0, 1, 2, 3]);
  const dtypeOf = (values) => Tensor.from(values, [1]).dtype;
  const values = [
    [1],
    [1n],
    [true],
    ["a"],
    new Uint16Array(1),
    new Uint8ClampedArray(1),
    Buffer.alloc(1),
    new Float16Array(1),
  ];
  assert.deepEqual(values.map(dtypeOf), ["float32", "int64", "bool", "string", "uint16", "uint8", "uint8", "float16"]);
  assertTensor(Tensor.from([7], []), [], [7]);
  assertTensor(Tensor.from([], [3, 0]), [3, 0], []);
});

test("from reads a Uint16Array as bits for the 16-bit floats, and refuses other mismatches", () => {
  assert.equal(Tensor.from(Uint16Array.of(0x3c00), [1], { dtype: "float16" }).data[0], 1);
  assert.equal(Tensor.from(Uint16Array.of(0x3f80), [1], { dtype: "bfloat16" }).data[0], 0x3f80);
  assert.equal(Tensor.from([1], [1], { dtype: "bfloat16" }).data[0], 0x3f80);
  assert.equal(Tensor.from([0.5], [1], { dtype: "float16" }).data[0], 0.5);
  assert.throws(() => Tensor.from(new Float32Array(1), [1], { dtype: "float16" }), invalid("Float32Array", "float16"));
  assert.throws(() => Tensor.from(new Int32Array(1), [1], { dtype: "int64" }), invalid("Int32Array", "int64"));
  assert.throws(() => Tensor.from(new Float16Array(1), [1], { dtype: "bfloat16" }), invalid("bfloat16"));
});

test("plain values that a dtype cannot hold are refused by index", () => {
  const cases = [
    ["uint8", 256],
    ["uint8", -1],
    ["int32", 1.5],
    ["int8", Number.NaN],
    ["int64", 2 ** 53],
    ["int64", 2n ** 63n],
    ["uint64", -1n],
    ["float32", "1"],
    ["float32", undefined],
    ["bool", 2],
    ["string", 1],
    ["float32", [1]],
  ];
  for (const [dtype, value] of cases) {
    const first = dtype === "string" ? "" : 0;
    assert.throws(() => Tensor.from([first, value], [2], { dtype }), invalid(dtype, "index 1"));
  }
  assertTensor(Tensor.from([2 ** 53 - 1, -5n], [2], { dtype: "int64" }), [2], [2n ** 53n - 1n, -5n]);
});

test("rounding to float16 agrees with the host, and every 16-bit pattern survives decoding", () => {
  const hostBits = (value) => new Uint16Array(Float16Array.of(value).buffer)[0];
  for (let bits = 0; bits < 0x7c00; bits++) {
    const middle = (bitsToHalf("float16", bits) + Math.min(bitsToHalf("float16", bits + 1), 65536)) / 2;
    for (const value of [middle, middle * (1 + 2 ** -52), -middle * (1 - 2 ** -52)])
      assert.equal(halfToBits("float16", value), hostBits(value));
  }
  for (let bits = 0; bits < 0x10000; bits++) {
    assert.equal(bitsToHalf("bfloat16", bits), new Float32Array(Uint32Array.of(bits << 16).buffer)[0]);
    for (const dtype of ["float16", "bfloat16"]) {
      const value = bitsToHalf(dtype, bits);
      if (!Number.isNaN(value)) assert.equal(halfToBits(dtype, value), bits);
    }
  }
});

test("a bad shape, dtype, option or length names the cause", () => {
  for (const shape of [[-1], [1.5], [Number.NaN], ["2"], [2n], 3, undefined])
    assert.throws(() => Tensor.alloc("float32", shape), invalid("shape"));
  assert.throws(() => Tensor.alloc("float", [1]), invalid('"float"', '"float32"'));
  assert.throws(() => Tensor.alloc("float32", [1], { layuot: "NCHW" }), invalid("layuot"));
  assert.throws(() => Tensor.alloc("float32", [2, 2], { layout: "NHWC" }), invalid("4 dimensions"));
  assert.throws(() => Tensor.from(ramp(5), [2, 3]), invalid("6 values", "got 5"));
  assert.throws(
    () =>
      Tensor.from(
        [
          [1, 2],
          [3, 4],
        ],
        [2, 2],
      ),
    invalid("flat"),
  );
  assert.throws(() => Tensor.from("abc", [3]), invalid('"abc"'));
  assert.throws(() => new Tensor("float32", [1], [1]), invalid("Tensor.from"));
});

test("a tensor past the limits is refused before anything is allocated", () => {
  const before = process.memoryUsage().rss;
  assert.throws(() => Tensor.alloc("uint8", [4_000_000_001]), tenonError("LIMIT_EXCEEDED", "4000000001", "4000000000"));
  assert.throws(() => Tensor.alloc("float64", [2 ** 40, 2 ** 40]), tenonError("LIMIT_EXCEEDED"));
  assert.throws(() => Tensor.alloc("float32", [0, 2 ** 60]), tenonError("LIMIT_EXCEEDED"));
  assert.throws(() => Tensor.alloc("string", [2 ** 24 + 1]), tenonError("LIMIT_EXCEEDED", "strings"));
  assert.throws(() => Tensor.alloc("float32", Array(17).fill(1)), tenonError("LIMIT_EXCEEDED", "16 dimensions"));
  assert.ok(process.memoryUsage().rss - before < 50e6);
});

test("wrap shares the caller's memory, and closing leaves it alone", () => {
  const whole = ramp(40_000);
  const tensor = Tensor.wrap(whole.subarray(3, 39_003), [39_000]);
  tensor.data[0] = -1;
  assert.equal(whole[3], -1);
  assert.equal(tensor.address - Tensor.wrap(whole, [40_000]).address, 12n);
  tensor.close();
  assert.equal(whole[39_999], 39_999);
  assert.throws(() => Tensor.wrap([1], [1]), invalid("typed array"));
});

test("a closed tensor's memory is reused, and its old view never shows the new data", () => {
  for (const length of [4, 150_528]) {
    const first = Tensor.from(ramp(length, 1), [length]);
    const { data, address } = first;
    first.close();
    first.close();
    const second = Tensor.alloc("float32", [length]);
    assert.ok(second.data.every((value) => value === 0));
    second.data.fill(-7);
    assert.notEqual(data[0], -7);
    if (length > 4) assert.deepEqual([second.address, data.length], [address, 0]);
    for (const use of [() => first.data, () => first.address]) assert.throws(use, tenonError("CLOSED"));
    assert.deepEqual([first.closed, first.shape], [true, [length]]);
  }
});

test("a buffer that the caller has moved away is never pooled", () => {
  const tensor = Tensor.from(ramp(100_000), [100_000]);
  const { byteOffset } = tensor.data;
  const moved = new Float32Array(tensor.data.buffer.transfer(), byteOffset, 100_000);
  assert.throws(() => tensor.data, invalid("detached"));
  tensor.close();
  Tensor.alloc("float32", [100_000]).data.fill(-1);
  assert.equal(moved[99_999], 99_999);
});

test("tensors dropped in a loop that never yields are collected", async () => {
  assert.ok(
    Number(await runProgram("test/support/memory.program.ts", ["dropped-tensors"])) < 1000,
    "the peak, in MB, of dropping 6,000",
  );
});

test("large results that are never closed do not pile up, and cost few page faults where there are huge pages", async () => {
  const { results, faultsEach } = JSON.parse(await runProgram("test/support/memory.program.ts", ["dropped-results"]));
  // It is usually about 6, but a busy machine slows V8's collector, which works on other threads.
  assert.ok(results < (globalThis.Bun ? 20 : 40), `${results} of 80 results were in memory at once`);
  const setting = "/sys/kernel/mm/transparent_hugepage/enabled";
  const hasHugePages = existsSync(setting) && !readFileSync(setting, "utf8").includes("[never]");
  if (hasHugePages) assert.ok(faultsEach < 5000, `${faultsEach} faults for a result of 9,766 pages`);
});

test("batch, channels, height and width follow the layout", () => {
  const sides = ({ batch, channels, height, width }) => [batch, channels, height, width];
  assert.deepEqual(sides(Tensor.alloc("uint8", [2, 3, 4, 5])), [2, 3, 4, 5]);
  assert.deepEqual(sides(Tensor.alloc("uint8", [2, 3, 4, 5], { layout: "NHWC" })), [2, 5, 3, 4]);
  assert.deepEqual(sides(Tensor.alloc("uint8", [2, 10])), [2, 10, 1, 1]);
  const packed = Tensor.alloc("float32", [2, 5, 1, 3], { layout: "NC4HW4" });
  assert.deepEqual([...sides(packed), packed.elementCount, packed.byteLength], [2, 5, 1, 3, 30, 192]);
});

test("toLayout puts each value in its place", () => {
  const tensor = Tensor.from(ramp(10, 1), [1, 5, 1, 2]);
  assertTensor(tensor.toLayout("NHWC"), [1, 1, 2, 5], [1, 3, 5, 7, 9, 2, 4, 6, 8, 10]);
  assertTensor(tensor.toLayout("NC4HW4"), [1, 5, 1, 2], [1, 3, 5, 7, 2, 4, 6, 8, 9, 0, 0, 0, 10, 0, 0, 0]);
  const layouts = fc.array(fc.constantFrom("NCHW", "NHWC", "NC4HW4"), { maxLength: 4 });
  const shapes = fc.array(fc.nat(6), { minLength: 4, maxLength: 4 });
  fc.assert(
    fc.property(shapes, layouts, fc.constantFrom("float16", "float32", "float64", "int64"), (shape, route, dtype) => {
      const start = Tensor.from([...ramp(shape.reduce((a, b) => a * b))], shape, { dtype });
      assertTensor(
        [...route, "NCHW"].reduce((current, layout) => current.toLayout(layout), start),
        shape,
        start.data,
      );
    }),
    PROPERTY,
  );
});

test("the shape cannot be changed from outside, and a tensor prints briefly", () => {
  const shape = [2, 5];
  const tensor = Tensor.from(ramp(10), shape);
  shape[0] = 99;
  assert.throws(() => tensor.shape.push(1), TypeError);
  assert.equal(inspect(tensor), "Tensor float32 [2, 5] { 0, 1, 2, 3, 4, 5, 6, 7, … }");
});
