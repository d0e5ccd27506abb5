// Each limit on what is read, at its value and just past it, and the inputs within the limits that are hardest to read.
// docs/safety.md lists those that a real program might meet.
// Nothing is timed: a reader that took quadratic time over those would take from seconds to hours.
import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { readParam } from "../../src/api/backends/ncnn/param.ts";
import { readPaddlePorts } from "../../src/api/backends/paddle/program.ts";
import { readExtensionConfig } from "../../src/api/backends/qnn/options.ts";
import { cleanProto } from "../../src/api/backends/tnn/descriptor.ts";
import { AT, checksumOf, Secret } from "../../src/api/model/container.ts";
import { parseJson } from "../../src/api/protocol/json.ts";
import { readNpy } from "../../src/api/tensor/npy.ts";
import { deserializeTensor, EngineGraph } from "../../src/graph.ts";
import { Aipp, Interpreter } from "../../src/mod.ts";
import { parseLabels, readLabels } from "../../src/vision.ts";
import { saved } from "../fuzz/parsers/fuzzer.ts";
import { invalid, tenonError } from "../support/expect.ts";
import { addWeights, externalFilesIn, ramp } from "../support/models.ts";
import { folderWith } from "../support/process.ts";
import { listenWith } from "../support/servers.ts";
import { test, testWith } from "../support/test.ts";
import { tangledMnn, tangledPaddleLite, tangledTflite } from "./tangles.ts";

const exceeded = (...parts) => tenonError("LIMIT_EXCEEDED", ...parts);
const damaged = (...parts) => tenonError("INVALID_MODEL", ...parts);
const numbered = (count, wordOf) => Array.from({ length: count }, (_, at) => wordOf(at));
const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);

/** `read` gets a size or a count. Returns what it gave at the limit. */
function assertLimit(limit, read, refusal = exceeded(`${limit}`)) {
  assert.throws(() => read(limit + 1), refusal);
  return read(limit);
}

/** It is zeros after `start`, and takes no room on the disk. */
function sparseFile(name, start, size) {
  const file = join(folderWith({ [name]: start }), name);
  truncateSync(file, size);
  return file;
}

test(".npy files and serialised tensors have limits", () => {
  function npy(rank, size = 128) {
    const header = `{'descr':'|u1','fortran_order':False,'shape':(${"1,".repeat(rank)})}`.padEnd(size);
    return Buffer.concat([Buffer.from("\x93NUMPY\x02\0", "latin1"), words(size), Buffer.from(`${header}a`)]);
  }
  assertLimit(65_536, (size) => readNpy(npy(1, size), "a.npy"));
  assertLimit(16, (rank) => readNpy(npy(rank), "a.npy"));
  assertLimit(2 ** 20, (size) => {
    const description = Buffer.from('{"dtype":"int8","shape":[0]}'.padEnd(size));
    return deserializeTensor(Buffer.concat([Buffer.from("TENONTSR"), words(1, size, 0, 0), description]));
  });
});

test("a parameter block has up to 127 items", () => {
  const one = new Aipp({ format: "RGB", width: 16, height: 16 }).toBlock();
  const block = (count) => Buffer.concat([one.subarray(0, 64).with(4, count), ...Array(count).fill(one.subarray(64))]);
  assert.equal(assertLimit(127, (count) => Aipp.fromBlock(block(count)), invalid("127")).options.items.length, 127);
});

test("a graph's config has limits, and is read in linear time", () => {
  const parse = (...engines) => EngineGraph.parse(JSON.stringify(engines));
  assertLimit(2 ** 20, (size) => EngineGraph.parse('[{"name":"a"}]'.padEnd(size)));
  assertLimit(10_000, (count) => parse({ name: "a", soNames: Array(count).fill("") }));
  assertLimit(1024, (count) => EngineGraph.toMermaid({ engines: numbered(count, (at) => ({ name: `e${at}` })) }));
  const items = (depth) => (depth ? [{ name: "i", subItems: items(depth - 1) }] : []);
  assertLimit(16, (depth) => parse({ name: "a", config: { items: items(depth) } }));

  const spelling = (at) =>
    [..."internalsoname"].map((one, bit) => ((at >> bit) & 1 ? one.toUpperCase() : one)).join("");
  const spellings = Object.fromEntries(numbered(16_000, (at) => [spelling(at), []]));
  assert.throws(() => parse({ soName: Array(250_000).fill(0), ...spellings }), exceeded("got 250000"));
  assert.throws(() => EngineGraph.parse(`${"a".repeat(4000)}.json`), invalid("its path", /^.{1,400}$/));
});

test("label files have limits", () => {
  assertLimit(2 ** 25, (size) => parseLabels("a".padEnd(size)));
  assert.throws(() => readLabels(sparseFile("model.onnx", "", 2 ** 33)), exceeded("model.onnx", `${2 ** 25}`));
  assert.equal(assertLimit(1_000_000, (count) => parseLabels(`${"\n".repeat(count - 1)}a\n`)).length, 1_000_000);
  assertLimit(999_999, (number) => parseLabels(`{${number}: a}`), invalid("999999"));
  assertLimit(65_536, (length) => parseLabels("a".repeat(length)), exceeded("line 1", "65536"));
  assertLimit(2 ** 20, (size) => parseLabels("item { id: 1 name: 'a' }".padEnd(size)));
});

test("label files are read in linear time, and refused in few words", () => {
  assert.deepEqual(parseLabels(`a${"\r".repeat(500_000)}b`).slice(-2), ["", "b"]);
  assert.deepEqual(parseLabels(`0${"\t".repeat(60_000)}a\u2028b`), ["a\u2028b"]);
  assert.equal(parseLabels(`['${"a".repeat(12e6)}\\'']`)[0].length, 12e6 + 1);
  assert.equal(parseLabels(`x: &a ${"1".repeat(4e6)}\nnames: [${"*a,".repeat(50_000)}]`).length, 50_000);
  for (const quote of ['"', "'"])
    assert.throws(() => parseLabels(`["a", ${quote}${`\\${quote}`.repeat(500_000)}`), invalid("not valid JSON"));
  for (const text of [`names: *${"a".repeat(9000)}`, `0: a\n${"0".repeat(9000)}: b`])
    assert.throws(() => parseLabels(text), invalid(/^.{1,400}$/));
});

const netOf = (...layers) => ["7767517", `${layers.length} 1`, ...layers, ""].join("\n");
const protoOf = (input, rest = "") => `"1 1 1 ,""${input} ,""x ,""x ,""0 ,"${rest}`;

test("structure files have limits", () => {
  const net = netOf("Input x 0 1 x");
  assertLimit(2 ** 24, (size) => readParam(net.padEnd(size)));
  assertLimit(2 ** 18, (count) => readParam(net + "\n".repeat(count - 3)));
  assertLimit(240, (length) => readParam(netOf(`Input x 0 1 ${"x".repeat(length)}`)), damaged("240"));
  assertLimit(2 ** 24, (size) => cleanProto(protoOf("x 1").padEnd(size)));
  assertLimit(2 ** 18, (count) => cleanProto(protoOf("x 1", "a b 0 0,".repeat(count - 5))));
});

testWith(["ncnn"], "a structure file that is too large is not read", async () => {
  await assert.rejects(Interpreter.open(sparseFile("a.param", "7767517\n", 64_000_001)), exceeded("64000000"));
});

test("ncnn's and TNN's structure is read in linear time and with little stack", () => {
  const many = (prefix) => numbered(150_000, (at) => `${prefix}${at + 1}`).join(" ");
  const taken = readParam(netOf(`Input x 0 150000 ${many("split.")}`, "BinaryOp y 2 1 split.1 split.1 y"));
  assert.ok(taken.text.endsWith("BinaryOp y 2 1 split.150001 split.150002 y\n"));
  assert.equal(readParam(netOf("Input x 0 1 x", `Split s 1 150000 x ${many("b")}`)).outputs.length, 150_000);
  assert.ok(
    readParam(netOf("Input x 0 1 x", `Concat y 400000 1 ${"x ".repeat(400_000)}y`)).text.endsWith("400000 y\n"),
  );
  assert.equal(readParam(netOf(`Input x 0 1 x 0=${"1".repeat(12e6)}`)).inputs.length, 1);
  assert.ok(cleanProto(protoOf(`x${" 1".repeat(3e6)}`)).length > 6e6);
});

test("a setting, a name or a count that the vendor cannot take is refused first", () => {
  for (const setting of ["-1=1", "4294967295=1", "-23300=-1,1", "-23300=2000000000,1"])
    assert.throws(() => readParam(netOf(`Input x 0 1 x ${setting}`)), damaged("line 3", setting));
  assert.throws(() => readParam(netOf('Input x 0 1 "a b"')), damaged("line 3"));
  assert.match(readParam(netOf('Input x 0 1 x -23300=2,1,2 3="a  b" 4=1,2')).text, / -23300=2,1,2 3="a {2}b" 4=1,2\n/);
  assert.throws(() => cleanProto(`\0${protoOf("x 1")}`), damaged());
});

test("a Paddle program has a limit, and its ports are sorted in linear passes", () => {
  const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);
  function field(number, ...parts) {
    const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Uint8Array.of(8 * number + 2, ...varint(body.length)), body]);
  }
  const fetch = (place, padding = "") =>
    field(
      4,
      field(3, "fetch"),
      field(1, field(2, `y${place}`)),
      padding,
      field(4, field(1, "col"), [24, ...varint(place)]),
    );
  assertLimit(2 ** 18, (count) => readPaddlePorts(field(1, fetch(0), "\x22\0".repeat(count - 1))));
  const program = field(1, ...numbered(2000, (at) => fetch(1999 - at, at === 1000 ? "\x28\0".repeat(1e6) : "")));
  assert.deepEqual(
    readPaddlePorts(program).outputs,
    numbered(2000, (at) => `y${at}`),
  );
});

test("the names of an ONNX model's other files have a limit, and cannot overlap", () => {
  const namesIn = (bytes) => externalFilesIn(bytes).map(({ length }) => length);
  assert.deepEqual(
    [4096, 4097].map((length) => namesIn(addWeights(ramp(1), "w".repeat(length)))),
    [[4096], []],
  );
  const entries = numbered(10_000, (at) => `j\x7f\n\blocation\x12\xff\x1f${at}`);
  assert.deepEqual(namesIn(Buffer.from(entries.join(""), "latin1")), []);
});

test("keys and containers have limits", async () => {
  assertLimit(4096, (length) => new Secret(new Uint8Array(length), "key"), invalid("4096"));
  const header = saved("formats/encrypted-v1.enc")[0].subarray(0, AT.payload);
  const open = (size) => {
    header.writeBigUInt64LE(BigInt(size - AT.payload - 16), AT.length);
    header.set(checksumOf(header), AT.checksum);
    return Interpreter.open(sparseFile("a.enc", header, size), { key: "wrong" });
  };
  await assert.rejects(open(4_000_000_000), tenonError("INVALID_KEY"));
  await assert.rejects(open(4_000_000_001), exceeded("4000000000"));
});

test("the protocol's JSON has limits", () => {
  const parse = (text) => parseJson(Buffer.from(text));
  assertLimit(32, (depth) => parse("[".repeat(depth) + "]".repeat(depth)));
  assertLimit(2 ** 16, (count) => parse(`[${"{},".repeat(count)}0]`));
  // The limits come before the syntax, so these two need not be parsed to pass them.
  for (const [limit, piece] of [
    [2 ** 24, ","],
    [2 ** 22, "[]"],
  ]) {
    assert.throws(() => parse(piece.repeat(limit)), invalid("not JSON"));
    assert.throws(() => parse(piece.repeat(limit + 1)), exceeded(`${limit}`));
  }
});

test("a server's metadata has a limit", async () => {
  let size = 2 ** 26;
  using server = await listenWith(({ url }) => new Response('{"name":"m"}'.padEnd(url.endsWith("/m") ? size : 0)));
  await (await Interpreter.connect(`${server.url}/v2/models/m`)).close();
  size++;
  await assert.rejects(Interpreter.connect(`${server.url}/v2/models/m`), exceeded(`${2 ** 26}`));
});

const TANGLED = exceeded("refer to each other");

testWith(["tflite"], "a TFLite file has limits, however its tables are shared", async () => {
  const open = (shape) => Interpreter.open(tangledTflite(shape));
  await assert.rejects(open({ signatures: 5000, operators: 5000, operands: 5000 }), TANGLED);
  // At the limit the file gets as far as the vendor, which finds that it has no buffers.
  await assert.rejects(open({ signatures: 65_536 }), damaged());
  await assert.rejects(open({ signatures: 65_537 }), exceeded("65536"));
  await assert.rejects(open({ signatures: 257, inputs: 256 }), exceeded("65536"));
});

testWith(["mnn"], "an MNN file has a limit, however its tables are shared", async () => {
  const file = tangledMnn({ operators: 100_000, rank: 100_000, name: "x".repeat(100_000) });
  await assert.rejects(Interpreter.open(file, { backend: "mnn" }), TANGLED);
});

testWith(["paddle-lite"], "a Paddle Lite file has a limit, however its tables are shared", async () => {
  await assert.rejects(Interpreter.open(tangledPaddleLite({ count: 20_000 }), { backend: "paddle-lite" }), TANGLED);
});

test("QNN's extension file has a limit, and a profile in it must be a name", () => {
  const read = (text) => readExtensionConfig(join(folderWith({ "htp.json": text }), "htp.json"), false);
  assertLimit(1_000_000, (size) => read("{}".padEnd(size)), invalid("1000000"));
  assert.throws(() => read('{"devices":[{"cores":[{"perf_profile":{"toString":0}}]}]}'), invalid("performanceMode"));
});
