// The other forms of a request and an answer: long JSON, raw bytes, classes and Triton's configuration.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { JSON_LENGTH, readMessage, writeMessage } from "../../src/api/protocol/message.ts";
import { DATATYPES } from "../../src/api/protocol/values.ts";
import { PROPERTY } from "../support/expect.ts";
import { identity, negate, ramp, sumAndDifference } from "../support/models.ts";
import { identities } from "../support/samples.ts";
import { openHandler } from "../support/servers.ts";
import { test } from "../support/test.ts";
import { RAW } from "./sockets.ts";

const literal = (dtype, shape, data) =>
  `{"inputs":[{"data" : ${data},"name":"x","datatype":"${DATATYPES[dtype]}","shape":[${shape}]}],"id":"[\\"data\\":["}`;
const textOf = async (pending) => pending.then(async (response) => `${response.status} ${await response.text()}`);

async function outputsOf(pending) {
  const response = await pending;
  const body = new Uint8Array(await response.arrayBuffer());
  assert.equal(response.status, 200, new TextDecoder().decode(body.subarray(0, 300)));
  return readMessage(body, response.headers.get(JSON_LENGTH), "outputs", 1e9).tensors;
}

const WORDS = {
  float32: ["0.1", "-0", "NaN", '"-Infinity"', "null", "1e-7"],
  float16: ["1.5", "70000"],
  int64: ["-9223372036854775808", "9007199254740993", '"12"', "0"],
  uint8: ["0", "255"],
  bool: ["true", "0"],
  string: ['"],["', '"\\\\"', '"\\",é"', '""'],
};

test("long JSON is read and answered exactly as it would be in one piece", async () => {
  await using server = await openHandler(identities());
  const cases = fc.tuple(
    fc.constantFrom(...Object.keys(WORDS)),
    fc.constantFrom(
      [[40_000], [40_000]],
      [
        [2, 4, 5000],
        [2, 4, 5000],
      ],
      [
        [2, 4, 5000],
        [8, 5000],
      ],
      [
        [9000, 2, 2],
        [1, 9000, 2, 2],
      ],
    ),
    fc.constantFrom(",", " ,\r\n\t"),
    fc.array(fc.nat(), { minLength: 1, maxLength: 23 }),
  );
  const check = async ([dtype, [shape, nesting], comma, picks]) => {
    let at = 0;
    const word = () => WORDS[dtype][picks[at++ % picks.length] % WORDS[dtype].length];
    const nest = ([length, ...rest]) =>
      `[${Array.from({ length }, () => (rest.length > 0 ? nest(rest) : word())).join(comma)}]`;
    const body = literal(dtype, shape, nest(nesting));
    const { fields, tensors } = readMessage(Buffer.from(body), null, "inputs", 1e9);
    const wanted = writeMessage(
      { model_name: dtype, id: fields.id },
      "outputs",
      [{ ...tensors[0], name: "y" }],
      () => false,
    );
    assert.ok((await textOf(server.post(dtype, `\ufeff${body}`))) === `200 ${wanted.body}`);
  };
  await fc.assert(fc.asyncProperty(cases, check), { ...PROPERTY, numRuns: 20, endOnFailure: true });
});

test("long JSON that is wrong is refused with the cause", async () => {
  await using server = await openHandler(identities(), { maxTensorBytes: 1e6 });
  const row = (length) => `[${Array(length).fill(1)}]`;
  for (const [shape, data, pattern] of [
    [[50_001], row(50_000), /^400.*holds 50001 values, got 50000/],
    [[2, 40_000], `[${row(39_999)},${row(40_001)}]`, /^400.*nested otherwise/],
    [[40_000, 2], `[${row(40_000)},${row(40_000)}]`, /^400.*nested otherwise/],
    [[2, 40_000], `[${row(40_000)},1]`, /^400.*nested otherwise/],
    [[40_000, 1], row(40_000).replace("1]", "[1]]"), /^400.*nested otherwise/],
    [[40_000], `${row(40_000)},"parameters":7`, /^400.*an object in ..parameters/],
    [[40_000], `${row(40_000)},"parameters":{"binary_data_size":0}`, /^400.*both data and/],
    [[40_000], `${row(1000).replace("1", "?")},"data":${row(40_000)}`, /^400.*not JSON/],
    [[50_001], row(50_000).replace("]", ",256]"), /^400.*from index 32768 on.*256 at index 17232/],
    [[50_001], row(50_000).replace("]", ",]"), /^400.*not JSON/],
    [[50_000], row(50_000).replace("]", ""), /^400.*not JSON/],
    [[2e6], row(50_000), /^413.*limit is 1000000/],
  ])
    assert.match(await textOf(server.post("uint8", literal("uint8", shape, data))), pattern);
  assert.match(
    await textOf(server.post("uint8", literal("uint8", [50_000, 0], `[${Array(50_000).fill("[]")}]`))),
    /^200/,
  );
  assert.match(await textOf(server.post("uint8", literal("none", [50_000], row(50_000)))), /^400.*needs a datatype/);
  assert.match(await textOf(server.call("/metrics")), /^tenon_http_pending_bytes 0$/m);
});

test("long JSON mixes with binary data, both ways", async () => {
  await using server = await openHandler({ pair: sumAndDifference("n") });
  const tensor = (name, data) => ({ name, dtype: "float32", dims: [data.length], data });
  const outputs = [{ name: "sum", parameters: { binary_data: true } }, { name: "difference" }];
  const inputs = [tensor("a", ramp(5e4, 7)), tensor("b", ramp(5e4))];
  const { body, headers } = writeMessage({ outputs }, "inputs", inputs, (name) => name === "a");
  const [sum, difference] = await outputsOf(server.post("pair", body, { headers }));
  assert.deepEqual(
    sum.data,
    ramp(5e4).map((value) => 2 * value + 7),
  );
  assert.deepEqual(difference.data, new Float32Array(5e4).fill(7));
});

test("long JSON, plain or compressed, is read and written over many turns of the event loop", async () => {
  await using server = await openHandler({ float32: negate("n") });
  const body = Buffer.from(literal("float32", [5e5], `[${"0.12345678901234567,".repeat(5e5 - 1)}1]`));
  for (const [sent, headers] of [[body], [gzipSync(body), { "content-encoding": "gzip" }]]) {
    // The longest slice is measured in bytes, since its time depends on the machine.
    const { parse, stringify } = JSON;
    let [thisTurn, most, total, isOver] = [0, 0, 0, false];
    const count = (text) => {
      most = Math.max(most, (thisTurn += text.length));
      total += text.length;
      return text;
    };
    const turn = () => {
      thisTurn = 0;
      if (!isOver) setImmediate(turn);
    };
    turn();
    Object.assign(JSON, { parse: (text) => parse(count(text)), stringify: (value) => count(stringify(value)) });
    try {
      const answers = await Promise.all([1, 2, 3].map(() => textOf(server.post("float32", sent, { headers }))));
      for (const text of answers) assert.ok(text.endsWith(",-1]}]}"));
    } finally {
      isOver = true;
      Object.assign(JSON, { parse, stringify });
    }
    assert.ok(total > 6 * body.length && most < 1e6, `${most} of ${total} bytes in one turn`);
  }
});

test("a raw request is the data of the only input, whose open axis follows from its length", async () => {
  await using server = await openHandler({
    fixed: negate(2, 2),
    open: negate(2, "n"),
    rows: negate("batch", "n"),
    vague: negate("batch", "h", "w"),
    text: identity({ dtype: "string", shape: [1] }),
    pair: sumAndDifference(4),
  });
  const post = (name, body = new Uint8Array(ramp(4, 1).buffer)) => server.post(name, body, { headers: RAW });
  for (const [name, shape] of Object.entries({ fixed: [2, 2], open: [2, 2], rows: [1, 4] })) {
    const [{ dims, data }] = await outputsOf(post(name));
    assert.deepEqual([dims, [...data]], [shape, [-1, -2, -3, -4]]);
  }
  assert.ok((await post("fixed")).headers.has(JSON_LENGTH));
  assert.deepEqual((await outputsOf(post("text", "é\0")))[0].data, ["é\0"]);
  assert.match(await textOf(post("text", Uint8Array.of(255))), /^400.*not UTF-8/);
  assert.match(await textOf(post("fixed", new Uint8Array(12))), /^400.*takes 16 bytes, got 12/);
  assert.match(await textOf(post("open", new Uint8Array(12))), /^400.*a multiple of 8 bytes, got 12/);
  assert.match(await textOf(post("vague")), /^400.*open axes/);
  assert.match(await textOf(post("pair")), /^400.*feeds one input.*has 2/);
});

test("classes are the highest values of each row, or of the whole output", async () => {
  await using server = await openHandler({ flat: identity({ dtype: "float32", shape: [5] }), rows: negate("n", 2) });
  const classesOf = async (name, shape, data, classification) => {
    const request = {
      inputs: [{ name: "x", datatype: "FP32", shape, data }],
      outputs: [{ name: "y", parameters: { classification } }],
    };
    const [output] = await outputsOf(server.post(name, request));
    return [output.dims, output.data];
  };
  assert.deepEqual(await classesOf("flat", [5], [4, null, 10, 4, 4.5], 3), [[3], ["10:2", "4.5:4", "4:0"]]);
  assert.deepEqual(await classesOf("rows", [2, 2], [1, 2, 4, 3], 9), [
    [2, 2],
    ["-1:0", "-2:1", "-3:1", "-4:0"],
  ]);
});

test("a configuration gives the batch axis and a picture's format as Triton does", async () => {
  await using server = await openHandler({
    planes: negate(1, 3, 8, 8),
    pixels: { data: negate("n", 8, 8, 3), batching: { maxBatch: 4 } },
    cube: negate(2, 8, 8, 8),
  });
  const summaryOf = async (name) => {
    const { max_batch_size, input } = await (await server.call(`/v2/models/${name}/config`)).json();
    return [max_batch_size, input[0].format, input[0].dims];
  };
  assert.deepEqual(await summaryOf("planes"), [1, "FORMAT_NCHW", [3, 8, 8]]);
  assert.deepEqual(await summaryOf("pixels"), [4, "FORMAT_NHWC", [8, 8, 3]]);
  assert.deepEqual(await summaryOf("cube"), [0, "FORMAT_NONE", [2, 8, 8, 8]]);
});
