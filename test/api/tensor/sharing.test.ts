// reshape and slice, which share a tensor's memory, and JSON.
import assert from "node:assert/strict";
import fc from "fast-check";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { negate, ramp } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const POOLED = 32 * 1024;

test("reshape shares the data, and works out one -1", () => {
  const tensor = Tensor.from(ramp(12), [1, 3, 2, 2], { layout: "NCHW" });
  const rows = tensor.reshape([-1, 4]);
  rows.data[0] = 9;
  assert.deepEqual([rows.shape, rows.layout, rows.address, tensor.data[0]], [[3, 4], undefined, tensor.address, 9]);
  assert.deepEqual(Tensor.from(["a"], [1]).reshape([]).data, ["a"]);
  assert.deepEqual(Tensor.alloc("int8", [0, 3]).reshape([3, -1]).shape, [3, 0]);
  assert.throws(() => tensor.reshape([5, -1]), invalid("The 12 values of [1, 3, 2, 2] cannot take the shape [5, -1]"));
  assert.throws(() => tensor.reshape([-1, -1]), invalid("Only one dimension"));
  assert.throws(() => Tensor.alloc("int8", [0]).reshape([0, -1]), invalid("cannot take"));
  assert.throws(() => tensor.toLayout("NC4HW4").reshape([12]), invalid("NC4HW4"));
});

test("slice takes the rows that an array's slice would, for any dtype", () => {
  const index = fc.option(fc.integer({ min: -7, max: 7 }), { nil: undefined });
  fc.assert(
    fc.property(fc.constantFrom(...DTYPES), fc.nat(5), fc.nat(3), index, index, (dtype, count, width, start, end) => {
      const valueAt = (at) => (dtype === "string" ? `${at}` : dtype === "bool" ? at % 3 === 0 : at);
      const rows = Array.from({ length: count }, (_, row) => Array.from(ramp(width, row * width), valueAt));
      const kept = rows.slice(start, end);
      assert.deepEqual(Tensor.from(rows.flat(), [count, width], { dtype }).slice(start, end).toJSON(), {
        dtype,
        shape: [kept.length, width],
        data: kept.flat(),
      });
    }),
    PROPERTY,
  );
  const batch = Tensor.from(ramp(12), [2, 3, 1, 2]).toLayout("NC4HW4");
  assertTensor(batch.slice(1).toLayout("NCHW"), [1, 3, 1, 2], ramp(6, 6));
  assert.throws(() => batch.slice(0.5), invalid("start must be a whole number"));
  assert.throws(() => Tensor.from([1], []).slice(0), invalid("A scalar"));
});

test("a slice of strings is a copy, even of them all, and a reshape shares them", () => {
  const words = Tensor.from(["a", "b"], [2]);
  for (const part of [words.slice(0), words.slice(0, 1)]) part.data[0] = "changed";
  words.reshape([1, 2]).data[1] = "c";
  assert.deepEqual(words.data, ["a", "c"]);
});

test("shared memory is reused only once every tensor over it is closed", () => {
  const whole = Tensor.from(ramp(2 * POOLED), [2, POOLED]);
  const [row, { address }] = [whole.slice(1), whole];
  const flat = row.reshape([-1]);
  for (const tensor of [whole, row, row]) tensor.close();
  assert.notEqual(Tensor.alloc("float32", [2, POOLED]).address, address);
  assert.deepEqual(flat.data, ramp(POOLED, POOLED));
  assert.throws(() => whole.slice(0), tenonError("CLOSED"));
  const { data } = flat;
  flat.close();
  assert.equal(data.length, 0);
});

test("a run reads and fills slices, whatever their alignment, and even where they overlap", async () => {
  await using model = await Interpreter.open(negate(4096));
  for (const [from, to] of [
    [0, 4096],
    [1, 4099],
    [0, 128],
    [131, 3],
  ]) {
    for (const call of ["run", "runSync"]) {
      const whole = Tensor.from(ramp(9000, 1), [9000]);
      const wanted = whole.data.slice();
      wanted.set(
        ramp(4096, from + 1).map((value) => -value),
        to,
      );
      await model[call]([whole.slice(from, from + 4096)], { into: { y: whole.slice(to, to + 4096) } });
      assert.deepEqual(whole.data, wanted);
    }
  }
});

test("a part of a bound tensor closes with it", async () => {
  const model = await Interpreter.open(negate("n"));
  model.setInput("x", [1, 2, 3]);
  const input = model.getInput("x").slice(1).reshape([1, 2]);
  input.data[0] = 7;
  model.invokeSync();
  const output = model.getOutput("y").slice(0, 2);
  assertTensor(output, [2], [-1, -7]);
  model.setInput("x", [4]);
  assert.throws(() => input.data, tenonError("CLOSED"));
  await model.close();
  assert.ok(output.closed);
  assert.throws(() => output.address, tenonError("CLOSED"));
});

test("JSON has the dtype, the shape and every value", () => {
  const json = (...args) => JSON.parse(JSON.stringify(Tensor.from(...args)));
  assert.equal(JSON.stringify(Tensor.from([1, 2], [1, 2])), '{"dtype":"float32","shape":[1,2],"data":[1,2]}');
  assert.deepEqual(json([-5n, 2n ** 53n + 1n], [2]).data, [-5, "9007199254740993"]);
  assert.deepEqual(json([Number.NaN, -1 / 0, 0.5], [3], { dtype: "float16" }).data, ["NaN", "-Infinity", 0.5]);
  const { data, shape, ...options } = json([true], [1, 1, 1, 1], { layout: "NHWC" });
  assert.deepEqual([data, options], [[true], { dtype: "bool", layout: "NHWC" }]);
  assert.deepEqual(json(data, shape, options).data, data);
});

test("a tensor of any dtype comes back from its JSON, and other text is still refused", () => {
  const roundTrip = (tensor) => {
    const { data, shape, ...options } = JSON.parse(JSON.stringify(tensor));
    const copy = Tensor.from(data, shape, options);
    assert.deepEqual([copy.dtype, copy.shape, copy.layout], [tensor.dtype, tensor.shape, tensor.layout]);
    assert.deepEqual([...copy.data], [...tensor.data], tensor.dtype);
  };
  const extremes = Tensor.from([Number.NaN, 1 / 0, -1 / 0, 0.1, 2 ** 53, -(2 ** 60)], [1, 6, 1, 1], {
    dtype: "float64",
  });
  for (const dtype of DTYPES.filter((dtype) => dtype !== "string")) {
    roundTrip(extremes.cast(dtype));
    roundTrip(extremes.cast(dtype).toLayout("NC4HW4"));
    roundTrip(Tensor.alloc(dtype, [0]));
  }
  roundTrip(Tensor.from(["NaN", "9007199254740993", ""], [3]));
  for (const [text, dtype] of [
    ["1.5", "float32"],
    ["nan", "float16"],
    ["NaN", "int64"],
    ["9007199254740993", "int32"],
    ["9223372036854775808", "int64"],
  ])
    assert.throws(() => Tensor.from([text], [1], { dtype }), invalid(text));
});
