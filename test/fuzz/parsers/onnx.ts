// The outline of an ONNX file, and the caches that are found in it.
import assert from "node:assert/strict";
import protobuf from "protobufjs";
import { findGrowingCaches } from "../../../src/api/backends/onnx/growing-cache.ts";
import { readOnnxOutline } from "../../../src/api/model/onnx-file.ts";
import { runTaskSync } from "../../../src/base/task.ts";
import { TenonError } from "../../../src/mod.ts";
import { decoder, READERS } from "../../support/attention.ts";
import { cacheAndSum, float, mixed, node, writeModel } from "../../support/models.ts";

const LONGEST_NAME = 4096;

function outlineOf(bytes) {
  const outline = runTaskSync(readOnnxOutline((at, length) => bytes.subarray(at, at + length), bytes.length, true));
  if (!outline) throw new TenonError("INVALID_MODEL", "The vendor would be left to refuse it");
  return outline;
}

/** The bytes of each field that has one of these numbers, as protobuf.js finds them. */
function fieldsOf(message, ...numbers) {
  const [reader, found] = [protobuf.Reader.create(message), []];
  while (reader.pos < reader.len) {
    const tag = Number(reader.uint64());
    if (tag % 8 !== 2) reader.skipType(tag % 8);
    else if (numbers.includes(Math.floor(tag / 8))) found.push(reader.bytes());
    else reader.bytes();
  }
  return found;
}

const textsOf = (message, number) =>
  fieldsOf(message, number).map((bytes) => (bytes.length > LONGEST_NAME ? "" : new TextDecoder().decode(bytes)));
const textOf = (message, number) => textsOf(message, number).at(-1) ?? "";

function nodesOf(message, isInner) {
  const attributes = fieldsOf(message, 5);
  const inner = attributes.flatMap((each) => fieldsOf(each, 6, 11)).flatMap((graph) => fieldsOf(graph, 1));
  return [
    {
      op: textOf(message, 4),
      domain: textOf(message, 7),
      inputs: textsOf(message, 1),
      outputs: textsOf(message, 2),
      attributes: attributes.flatMap((each) => textsOf(each, 1)),
      isInner,
    },
    ...inner.flatMap((each) => nodesOf(each, true)),
  ];
}

export const onnxOutlines = () => ({
  samples: [mixed(), cacheAndSum(), decoder({ reader: READERS[2] })],
  forms: ["binary"],
  codes: ["INVALID_MODEL"],
  runs: 600,
  read: outlineOf,
  check({ nodes, inputs, outputs }, input) {
    const inGraph = (number) => fieldsOf(input, 7).flatMap((graph) => fieldsOf(graph, number));
    const inFunctions = fieldsOf(input, 25).flatMap((each) => fieldsOf(each, 7));
    const weights = inGraph(5).flatMap((weight) => textsOf(weight, 8));
    const [fed, given] = [11, 12].map((number) => inGraph(number).map((port) => textOf(port, 1)));
    assert.deepEqual(
      [inputs, outputs].map((ports) => ports.map(({ name }) => name)),
      [fed.filter((name) => !weights.includes(name)), given],
    );
    if (inFunctions.length === 0)
      assert.deepEqual(
        nodes,
        inGraph(1).flatMap((each) => nodesOf(each, false)),
      );
  },
});

const [FED, GIVEN] = ["input_ids mask other k0 v0 k1 v1", "y nk0 nv0 nk1 nv1"].map((names) => names.split(" "));
/** A line is a node: its operator, its inputs and, after ">", its outputs. */
const LAYERS = `ReduceSum mask > count
Sub count one > last
Shape mask > total
Gather table input_ids > x
GroupQueryAttention x q r k0 v0 last total > h nk0 nv0
GroupQueryAttention h q r k1 v1 last total > y nk1 nv1
Identity other > spare
`;

const nodesIn = (text) =>
  (text.toString().match(/\w.*/g) ?? []).slice(0, 40).map((line) => {
    const [[op, ...inputs], outputs = []] = line.split(">").map((side) => side.match(/\w{1,40}/g) ?? []);
    return node(op, inputs, outputs, {}, "com.microsoft");
  });

/** A cache that is wrongly found gives wrong answers, so this checks each one against the text. */
export const growingCaches = () => ({
  samples: [LAYERS],
  forms: ["text"],
  tokens: [...FED, ...GIVEN, "last", "total", "spare", "Cast", "Mul", "GroupQueryAttention"],
  codes: ["UNSUPPORTED"],
  runs: 300,
  accepts: 0.3,
  read(text) {
    const [inputs, outputs] = [FED, GIVEN].map((names) => Object.fromEntries(names.map((name) => [name, float(1)])));
    const found = findGrowingCaches(outlineOf(writeModel({ inputs, outputs, nodes: nodesIn(text) })));
    if (!found) throw new TenonError("UNSUPPORTED", "It has no cache that can grow in place");
    return found;
  },
  check({ mask, layers }, text) {
    const nodes = nodesIn(text);
    const readers = (name) => nodes.flatMap((each) => each.inputs.filter((input) => input === name).map(() => each));
    for (const [side, [past, present]] of layers.flatMap((layer) => [...layer.entries()])) {
      const [attention, ...others] = readers(past);
      assert.ok(FED.includes(past) && others.length === 0, `another node would see the longer ${past}`);
      assert.ok(readers(present).length + GIVEN.includes(present) === 1, `${present} has two readers`);
      const { op, inputs, outputs } = attention;
      assert.deepEqual([op, inputs[3 + side], outputs[1 + side]], ["GroupQueryAttention", past, present]);
      const sources = new Set(inputs.slice(5, 7));
      for (const name of sources)
        for (const input of nodes.findLast((each) => each.outputs.includes(name))?.inputs ?? []) sources.add(input);
      assert.deepEqual(
        FED.filter((name) => sources.has(name)),
        [mask],
      );
    }
  },
});
