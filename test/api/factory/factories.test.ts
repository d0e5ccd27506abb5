// The three registries, the tensor types and their serialised form.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { ARRAY_TYPES } from "../../../src/api/tensor/dtype.ts";
import { algorithms, deserializeTensor, listOperations, nodes, serializeTensor, tensors } from "../../../src/graph.ts";
import { Aipp, ModelManager, TenonError, Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, PROPERTY, tenonError } from "../../support/expect.ts";
import { answerOf, ids, lookUp, openOne } from "../../support/managers.ts";
import { fixture, float, identity, negate, ramp } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const listOf = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
const create = (type, parameters, options) => tensors.create({ type, parameters: listOf(parameters) }, options);
const bytesOf = ({ data }) => Buffer.from(data.buffer, data.byteOffset, data.byteLength);

test("each registry registers, lists, describes and unregisters", () => {
  for (const [registry, key] of [
    [nodes, "name"],
    [algorithms, "name"],
    [tensors, "type"],
  ]) {
    const before = registry.list();
    const first = registry.register("__proto__", () => {});
    assert.deepEqual(registry.list(), [...before, { [key]: "__proto__" }]);
    registry.describe("__proto__")[key] = "changed";
    assert.deepEqual(registry.describe("__proto__"), { [key]: "__proto__" });
    assert.throws(() => registry.register({ [key]: "__proto__" }, () => {}), invalid("registered already"));
    assert.deepEqual([registry.unregister({ [key]: "__proto__" }), registry.unregister("__proto__")], [true, false]);
    const second = registry.register("__proto__", () => {});
    first[Symbol.dispose]();
    assert.equal(registry.has("__proto__"), true);
    second[Symbol.dispose]();
    assert.throws(() => registry.create("__proto__"), invalid('"__proto__" is registered'));
    assert.throws(() => registry.register("x", {}), invalid("needs a function"));
    assert.throws(() => registry.register({}, () => {}), invalid(key));
    assert.throws(() => registry.register({ [key]: "x", extra: 1 }, () => {}), invalid('no option "extra"'));
  }
  assert.throws(() => nodes.register({ name: "x", inputs: [{ dtype: "float" }] }, () => {}), invalid("dtype"));
  const loop = { name: "loop", subItems: [] };
  loop.subItems.push(loop);
  assert.throws(
    () => algorithms.register({ name: "x", config: { items: [loop] } }, () => {}),
    tenonError("LIMIT_EXCEEDED", "deep"),
  );
});

test("nodes and algorithms are created with their configs, over their descriptions' own", async () => {
  const config = { items: listOf({ scale: 2, offset: 1 }) };
  const read = ({ items }) => Object.fromEntries(items.map(({ name, value }) => [name, value]));
  using _node = nodes.register({ name: "n", config }, (setup) => () => read(setup.config));
  using _algorithm = algorithms.register({ name: "a", config }, (input, call) => [input, read(call.config)]);
  using _bad = nodes.register("bad", () => ({ executionMode: "both", process() {} }));
  const own = { config: { items: listOf({ scale: 3 }) } };
  assert.deepEqual((await nodes.create("n", own)).process(), { scale: "3", offset: "1" });
  assert.deepEqual(algorithms.create("a", own)(7), [7, { scale: "3", offset: "1" }]);
  await assert.rejects(nodes.create("bad"), invalid("needs a processSync"));
  assert.deepEqual(
    listOperations().map((operation) => `${operation.type} ${operation[operation.type].name}`),
    ["node ModelManager", "node n", "node bad", "algorithm a"],
  );
});

test("a manager is a node", async () => {
  await using node = await nodes.create("ModelManager", { models: [{ name: "m", data: lookUp(5) }], instances: 2 });
  assert.ok(node instanceof ModelManager);
  assert.deepEqual([node.executionMode, node.isValid(), node.describe().instances], ["both", true, 2]);
  await node.idleRelease();
  await node.idleResume();
  assert.deepEqual(await answerOf(node.process(ids(1), { context: {}, requestId: 0, priority: 0 })), [6]);
});

test("the built-in types are aligned Tensors, sized by the document's parameters", () => {
  const cases = [
    [create("AISimpleTensor", { size: 5 }), "uint8", [5]],
    [tensors.create("AISimpleTensor"), "uint8", [0]],
    [
      create("AINeuralNetworkBuffer", { size: "0", data_type: 2, number: 2, channel: 3, height: "0" }),
      "float16",
      [2, 3, 1, 1],
    ],
    [create("AINeuralNetworkBuffer", { size: 20 }), "float32", [5]],
    [tensors.create({ type: "AINeuralNetworkBuffer", dtype: "int64", shape: [2] }), "int64", [2]],
    [create("AIImageBuffer", { format: "YUV420SP_U8", width: 4, height: 2 }), "uint8", [12]],
    [create("AIImageBuffer", { size: 9, width: 4, height: 2 }), "uint8", [9]],
    [create("AippDynamicParaTensor", { batch_count: 2 }), "uint8", [256]],
  ];
  for (const [tensor, dtype, shape] of cases) {
    assert.ok(tensor instanceof Tensor && tensor.ownsBuffer);
    assert.deepEqual([tensor.dtype, tensor.shape, tensor.address % 512n], [dtype, shape, 0n]);
    const copy = deserializeTensor(serializeTensor(tensor));
    assert.deepEqual([copy.constructor, copy.description], [tensor.constructor, tensor.description]);
  }
  const [{ format, width, height }] = cases[6];
  assert.deepEqual([format, width, height], ["JPEG", 4, 2]);
  assert.throws(() => create("AINeuralNetworkBuffer", { size: 7, number: 2 }), invalid("8 bytes", "size is 7"));
  assert.throws(() => create("AINeuralNetworkBuffer", { data_type: 13 }), invalid("data_type"));
  assert.throws(() => create("AISimpleTensor", { size: "-1" }), invalid("size"));
  assert.throws(() => create("AISimpleTensor", { size: 1e12 }), tenonError("LIMIT_EXCEEDED"));
  assert.throws(() => create("AIImageBuffer", { format: "GIF" }), invalid("format"));
});

test("a buffer stays the caller's, unless the tensor is to own a copy", () => {
  const buffer = ramp(4);
  const [shared, owned] = [false, true].map((own) => tensors.create("AINeuralNetworkBuffer", { buffer, own }));
  buffer[0] = 9;
  assert.deepEqual([shared.data[0], shared.ownsBuffer, owned.data[0], owned.ownsBuffer], [9, false, 0, true]);
  shared.close();
  assert.equal(buffer.length, 4);
  const odd = new Uint8Array(9).subarray(1);
  assert.throws(() => tensors.create("AINeuralNetworkBuffer", { buffer: odd }), invalid("multiple of 4", "own"));
  assert.throws(
    () => create("AIImageBuffer", { format: "RGB", width: 2, height: 2 }, { buffer }),
    invalid("12 bytes", "16"),
  );
});

test("the factory's tensors are a model's input, its frames and its dynamic AIPP", async () => {
  await using plain = await openOne(negate(2));
  assert.deepEqual(
    await answerOf(plain.process([tensors.create("AINeuralNetworkBuffer", { buffer: ramp(2, 1) })])),
    [-1, -2],
  );
  await using manager = await openOne(identity(float("n", 1, "h", "w")), { aipp: { dynamic: true } });
  const image = create("AIImageBuffer", { format: "GRAY", width: 2, height: 1 }, { buffer: Uint8Array.of(10, 20) });
  const parameters = create("AippDynamicParaTensor", { batch_count: 2 });
  const aipp = new Aipp({ format: "YUV400_U8", width: 2, height: 1 });
  assert.throws(() => (parameters.aipp = aipp), invalid("batch_count"));
  parameters.aipp = aipp.with({ items: [{ mean: 1 }, { mean: 2 }] });
  assert.deepEqual(await answerOf(manager.process([image], { aipp: parameters.aipp })), [9, 19, 8, 18]);
});

test("a type of one's own is created and serialised", () => {
  const bytes = (() => {
    using _ = tensors.register({ type: "Boxes", parameters: listOf({ unit: "px" }) }, (description, { bytes }) => ({
      description,
      data: new Float32Array(bytes?.slice().buffer ?? 4),
    }));
    const boxes = tensors.create({ type: "Boxes", name: "faces" });
    boxes.data[3] = 7;
    assert.deepEqual(boxes.description, { type: "Boxes", name: "faces", parameters: listOf({ unit: "px" }) });
    assert.deepEqual(deserializeTensor(serializeTensor(boxes)), boxes);
    return serializeTensor(boxes);
  })();
  assert.throws(() => deserializeTensor(bytes), invalid('"Boxes" is registered'));
});

test("tensors of every dtype and layout come back bit for bit, from any address", () => {
  const shape = fc.array(fc.nat(3), { maxLength: 4, size: "max" });
  const property = fc.property(
    fc.constantFrom(...Object.keys(ARRAY_TYPES)),
    shape,
    fc.constantFrom("NHWC", "NC4HW4"),
    fc.nat(),
    (dtype, dims, layout, seed) => {
      const tensor = Tensor.alloc(dtype, dims, { layout: dims.length === 4 ? layout : undefined });
      bytesOf(tensor).forEach((_, at, bytes) => void (bytes[at] = seed >> (at % 24)));
      const copy = deserializeTensor(Uint8Array.of(0, ...serializeTensor(tensor)).subarray(1));
      assert.deepEqual(
        [copy.dtype, copy.shape, copy.layout, bytesOf(copy)],
        [dtype, dims, tensor.layout, bytesOf(tensor)],
      );
    },
  );
  fc.assert(property, PROPERTY);
});

const stored = (name) => readFileSync(fixture(`formats/tensor-v1-${name}.bin`));

test("version 1 tensors open", () => {
  const [plain, strings, image] = ["plain", "strings", "image"].map((name) => deserializeTensor(stored(name)));
  assertTensor(plain, [1, 2, 3, 1], ramp(6, -2));
  assertTensor(strings, [2], ["", "榫\0卯"]);
  assertTensor(image, [6], [1, 2, 3, 4, 5, 6]);
  assert.deepEqual([plain.layout, image.format, image.width], ["NHWC", "NV12", 2]);
});

test("damaged bytes give a tensor or a TenonError, and a cut or newer file says so", () => {
  for (const bytes of ["plain", "strings", "image"].map(stored)) {
    for (const at of bytes.keys()) {
      assert.throws(() => deserializeTensor(bytes.subarray(0, at)), invalid("Cannot read the serialised tensor"));
      for (const byte of [0, 0x22, 0x39, 0xff]) {
        try {
          assert.ok(deserializeTensor(bytes.with(at, byte)) instanceof Tensor);
        } catch (error) {
          assert.ok(error instanceof TenonError, error);
        }
      }
    }
    assert.throws(() => deserializeTensor(bytes.with(8, 2)), tenonError("UNSUPPORTED", "version 2"));
  }
});

test("a description that is given to create completes the registered one, and is checked", async () => {
  const by = (value) => ({ items: [{ name: "by", value }] });
  using _ = algorithms.register({ name: "times", config: by(2) }, (x, { config }) => x * config.items[0].value);
  assert.equal(algorithms.create({ name: "times", config: by(10) })(3), 30);
  assert.throws(() => algorithms.create({ name: "times", misspelt: 1 }), invalid("misspelt"));
  await using manager = await nodes.create({ name: "ModelManager", models: [{ name: "m", data: lookUp(10) }] });
  assert.deepEqual(await answerOf(manager.process(ids(1))), [11]);
  using __ = algorithms.register("many", function* () {});
  assert.throws(() => algorithms.create("many"), invalid("generator"));
});

test("a misspelt parameter of a tensor is an error, and one that is like no other is kept", () => {
  const create = (given) => tensors.create({ type: "AINeuralNetworkBuffer", parameters: listOf(given) });
  assert.throws(() => create({ height: 2, widht: 3 }), invalid('parameter "widht"; did you mean "width"?'));
  assert.deepEqual(create({ height: 2, width: 3, colour: "red" }).shape, [1, 1, 2, 3]);
});
