import assert from "node:assert/strict";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { Interpreter, log, Tensor } from "../../../src/mod.ts";
import { assertNear, assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import {
  fixture,
  float,
  floatsOf,
  identity,
  negate,
  node,
  ramp,
  sumAndDifference,
  unary,
  writeModel,
} from "../../support/models.ts";
import { test } from "../../support/test.ts";

/** Small tensors are copied and large ones bound in place, so each rule is tried on both, by both calls. */
function eachWay(name, body) {
  for (const call of ["run", "runSync"]) {
    for (const length of [3, 30_000]) {
      test(`${name} (${call}, ${length} values)`, () => body(async (model, ...args) => model[call](...args), length));
    }
  }
}

const negated = (values) => values.map((value) => -value);

test("the reference network gives the reference outputs, from .onnx and .ort, on the first run too", async () => {
  for (const file of ["model.onnx", "model.ort"]) {
    await using model = await Interpreter.open(fixture(`branches/${file}`));
    const feeds = { skip: floatsOf("branches/skip.f32"), image: floatsOf("branches/image.f32") };
    for (const results of [model.runSync(feeds), await model.run(feeds)]) {
      assert.deepEqual(Object.keys(results), ["features", "probs"]);
      assert.deepEqual(results.features.shape, [1, 5, 7, 9]);
      for (const name of ["features", "probs"]) assertNear(results[name].data, floatsOf(`branches/${name}.f32`), 1e-5);
    }
  }
});

eachWay("inputs go by name, by position or in a Map, and outputs can be chosen", async (run, length) => {
  await using model = await Interpreter.open(sumAndDifference(length));
  const [a, b] = [ramp(length, 5), Tensor.from(ramp(length), [length])];
  for (const feeds of [
    { b, a },
    [a, b],
    new Map([
      [1, b],
      ["a", a],
    ]),
  ]) {
    const { sum, difference } = await run(model, feeds);
    assertTensor(difference, [length], Array(length).fill(5));
    assert.deepEqual([sum.data[2], sum.address % 512n], [9, 0n]);
  }
  assert.deepEqual(Object.keys(await run(model, [a, b], { outputs: [1] })), ["difference"]);
  assert.deepEqual(Object.keys(await run(model, [a, b], { outputs: [] })), []);
  assert.equal((await run(model, [a, b], { outputs: ["sum"] })).sum.data[1], 7);
});

eachWay("a wrong call names its cause, and the next call works", async (run, length) => {
  await using model = await Interpreter.open(sumAndDifference(length));
  const a = ramp(length);
  const closed = Tensor.alloc("float32", [length]);
  closed.close();
  const cases = [
    [[{ a }], invalid('"b"', "missing")],
    [[[a]], invalid('"b"', "missing")],
    [[[a, a, a]], invalid('"a", "b"', "has 3")],
    [[{ a, b: a, c: a }], invalid('no input "c"', '"a", "b"')],
    [
      [
        new Map([
          ["a", a],
          [0, a],
        ]),
      ],
      invalid('"a"', "twice"),
    ],
    [[{ a, b: ramp(length - 1) }], invalid('"b"', `${length * 4} bytes`, `${length * 4 - 4} bytes`)],
    [[{ a, b: ramp(length + 1) }], invalid('"b"', `got ${length + 1}`)],
    [[{ a, b: new Float64Array(length) }], invalid('"b"', "float32", "Float64Array")],
    [[{ a, b: Tensor.alloc("int32", [length]) }], invalid('"b"', "float32", "int32")],
    [[{ a, b: Tensor.alloc("float32", [1, length]) }], invalid('"b"', `[${length}]`, `[1, ${length}]`)],
    [[{ a, b: closed }], tenonError("CLOSED", '"b"')],
    [[{ a, b: 1 }], invalid('"b"', "got 1")],
    [[a], invalid("by name or in an array")],
    [[Tensor.from(a, [length])], invalid("one Tensor")],
    [[], invalid("undefined")],
    [[[a, a], { outputs: ["sum", 0] }], invalid('"sum"', "twice")],
    [[[a, a], { outputs: ["product"] }], invalid('no output "product"')],
    [[[a, a], { output: ["sum"] }], invalid('no option "output"')],
    [[[a, a], { native: ["c"] }], invalid('"c"')],
    [[[a, a], { timeout: "1" }], invalid("timeout")],
    [[[a, a], { timeout: 0 }], tenonError("TIMEOUT")],
    [[{ a, b: [[1], [2]] }], invalid('"b"', "flat")],
    [[[a, a], { signal: {} }], invalid("AbortSignal")],
    [[[a, a], { into: { sum: a } }], invalid("Tensor.wrap")],
    [[[a, a], { into: { sum: Tensor.alloc("int32", [length]) } }], invalid("int32")],
    [[[a, a], { into: { sum: Tensor.alloc("float32", [length + 1]) } }], invalid(`[${length + 1}]`)],
    [[[a, a], { into: { sum: closed } }], tenonError("CLOSED")],
    [[[a, a], { outputs: [1], into: { sum: closed } }], invalid("not in outputs")],
  ];
  for (const [args, expected] of cases) {
    await assert.rejects(run(model, ...args), expected);
    assert.equal((await run(model, [a, a])).sum.data[2], 4);
  }
});

eachWay("views with offsets work as inputs and outputs, and their neighbours are untouched", async (run, length) => {
  for (const shape of [[length], ["n"]]) {
    await using model = await Interpreter.open(negate(...shape));
    const memory = ramp(2 * length + 3, 1);
    const expected = [1, ...ramp(length, 2), length + 2, ...negated(ramp(length, 2)), 2 * length + 3];
    const x = Tensor.wrap(memory.subarray(1, length + 1), [length]);
    const y = Tensor.wrap(memory.subarray(length + 2, -1), [length]);
    assert.equal((await run(model, { x }, { into: { y } })).y, y);
    assert.deepEqual([...memory], expected);

    const apart = new Float32Array(length + 2);
    await run(model, { x }, { into: { y: Tensor.wrap(apart.subarray(1, -1), [length]) } });
    assert.deepEqual([...apart], [0, ...y.data, 0]);
  }
});

eachWay("a run can write into its own input", async (run, length) => {
  await using model = await Interpreter.open(sumAndDifference(length));
  const [a, b] = [Tensor.from(ramp(length, 5), [length]), Tensor.from(ramp(length), [length])];
  await run(model, { a, b }, { into: { sum: a, difference: b } });
  assertTensor(b, [length], Array(length).fill(5));
  assert.equal(a.data[2], 9);
  await assert.rejects(run(model, { a, b }, { into: { sum: a, difference: a } }), invalid("shares"));
});

eachWay("shared, resizable and foreign arrays are accepted, and left as they were", async (run, length) => {
  await using model = await Interpreter.open(negate(length));
  const arrays = [
    new Float32Array(new SharedArrayBuffer(length * 4)),
    new Float32Array(new ArrayBuffer(length * 4, { maxByteLength: length * 8 })),
    runInNewContext(`new Float32Array(${length})`),
  ];
  for (const array of arrays) {
    array.set(ramp(length, 1));
    for (const x of [array, Tensor.wrap(array, [length]), Tensor.from(array, [length])]) {
      assertTensor((await run(model, { x })).y, [length], negated(ramp(length, 1)));
    }
    assert.deepEqual([...array], [...ramp(length, 1)]);
  }
});

eachWay("an array cannot lie about its length, nor vanish while the arguments are read", async (run, length) => {
  await using model = await Interpreter.open(sumAndDifference(length));
  const liar = Object.defineProperties(new Float32Array(1), {
    length: { value: length },
    byteLength: { value: length * 4 },
  });
  await assert.rejects(run(model, [liar, liar]), invalid("got 1"));

  const whileReading = (action) => Object.defineProperty([...ramp(length)], 1, { get: () => action() ?? 0 });
  const a = ramp(length);
  await assert.rejects(run(model, [a, whileReading(() => void a.buffer.transfer(0))]), invalid('"a"', "detached"));
  const tensor = Tensor.alloc("float32", [length]);
  await assert.rejects(run(model, [tensor, whileReading(() => tensor.close())]), tenonError("CLOSED", '"a"'));
  await assert.rejects(run(model, [ramp(length), whileReading(() => void model.close())]), tenonError("CLOSED"));
});

eachWay("an output that is also an input, or a constant, has its value", async (run, length) => {
  const weights = { w: { dtype: "float32", shape: [length], data: ramp(length, 7) } };
  const outputs = { x: float(length), w: float(length), y: float(length) };
  await using model = await Interpreter.open(
    writeModel({ inputs: { x: float(length) }, outputs, nodes: [node("Neg", ["x"], ["y"])], weights }),
  );
  for (const start of [1, 2]) {
    const results = await run(model, [ramp(length, start)]);
    assertTensor(results.x, [length], ramp(length, start));
    assertTensor(results.w, [length], ramp(length, 7));
    model.setInput(0, ramp(length, -start));
    model.invokeSync();
    assertTensor(model.getOutput("x"), [length], ramp(length, -start));
  }
});

eachWay("a model that declares the wrong output shape still gives its real result", async (run, length) => {
  log.toCallback(() => {});
  await using model = await Interpreter.open(unary("Neg", float("n"), float(length)));
  for (const real of [length, length - 1, length * 3, 0, length]) {
    const x = Tensor.from(ramp(real, 1), [real]);
    assertTensor((await run(model, { x })).y, [real], negated(x.data));
    model.setInput(0, x);
    model.invokeSync();
    assertTensor(model.getOutput(0), [real], negated(x.data));
  }
  log.toStderr();
});

test("shapes can change from run to run, and earlier results stay valid", async () => {
  await using model = await Interpreter.open(negate("rows", "columns"));
  const calls = fc.array(fc.tuple(fc.nat(150), fc.nat(150), fc.constantFrom("run", "runSync")), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(calls, async (steps) => {
      const kept = [];
      for (const [rows, columns, call] of steps) {
        const x = Tensor.from(ramp(rows * columns, kept.length), [rows, columns]);
        kept.push([x, (await model[call]({ x })).y]);
      }
      for (const [x, y] of kept) assert.deepEqual([y.shape, y.data], [x.shape, negated(x.data)]);
    }),
    PROPERTY,
  );
  assert.throws(() => model.runSync([ramp(4)]), invalid("[rows, columns]", "Tensor", "resizeInput"));
});

test("a pooled Buffer is an input of exactly its own bytes", async () => {
  await using model = await Interpreter.open(identity({ dtype: "uint8", shape: [3] }));
  const pooled = Buffer.from([9, 1, 2, 3, 9]);
  assertTensor(model.runSync([pooled.subarray(1, 4)]).y, [3], [1, 2, 3]);
  assert.throws(() => model.runSync([pooled.subarray(1, 3)]), invalid('"x"', "3 bytes", "2 bytes"));
  assert.throws(() => model.runSync([pooled.subarray(1)]), invalid('"x"', "3 bytes", "4 bytes"));
});

test("any name is safe as a key", async () => {
  const names = ["__proto__", "constructor", "then", "0", 'a "b"\n模😀'];
  const ports = Object.fromEntries(names.map((name) => [name, float(1)]));
  await using model = await Interpreter.open(writeModel({ inputs: ports, outputs: ports, nodes: [] }));
  const results = await model.run(Object.fromEntries(names.map((name, index) => [name, Float32Array.of(index)])));
  assert.deepEqual(
    names.map((name) => results[name].data[0]),
    [0, 1, 2, 3, 4],
  );
  assert.equal(results.toString, undefined);
  await assert.rejects(model.run({}), invalid("missing"));
});

test("an NC4HW4 tensor is unpacked for a model that takes dense data", async () => {
  await using model = await Interpreter.open(identity(float(1, 3, 1, 2)));
  assertTensor(model.runSync([Tensor.from(ramp(6), [1, 3, 1, 2]).toLayout("NC4HW4")]).y, [1, 3, 1, 2], ramp(6));
});

test("a failure inside the model keeps the vendor's words as its cause, and the next run works", async () => {
  await using model = await Interpreter.open(sumAndDifference("n"));
  const [two, three] = [2, 3].map((length) => Tensor.from(ramp(length), [length]));
  const failure = (error) =>
    /^(BACKEND_FAILED|INVALID_ARGUMENT)$/.test(error.code) && /broadcast/.test(error.cause.message);
  assert.throws(() => model.runSync([two, three]), failure);
  await assert.rejects(model.run([two, three]), failure);
  assertTensor((await model.run([three, three])).sum, [3], [0, 2, 4]);
});

test("an output past the size limit is refused before it is allocated", async () => {
  const shape = { dtype: "int64", shape: [1] };
  const huge = writeModel({
    inputs: { x: shape },
    outputs: { y: float(2 ** 31) },
    nodes: [node("ConstantOfShape", ["x"], ["y"])],
  });
  await using model = await Interpreter.open(huge);
  assert.throws(() => model.runSync([[2 ** 31]]), tenonError("LIMIT_EXCEEDED"));
  await assert.rejects(model.run([[2 ** 31]]), tenonError("LIMIT_EXCEEDED"));
});

test("100,000 calls on fresh small arrays each get their own answer once the JIT has warmed", () => {
  using model = Interpreter.openSync(negate(2));
  for (let call = 1; call <= 100_000; call++) {
    const { data } = model.runSync([Float32Array.of(call, 1)]).y;
    if (data[0] !== -call) assert.fail(`call ${call} gave ${data[0]}`);
  }
});
