// The Open Inference Protocol: what a server is sent, and what a client is answered.
import assert from "node:assert/strict";
import { deflateSync, gzipSync } from "node:zlib";
import { JSON_LENGTH, readMessage, writeMessage } from "../../../src/api/protocol/message.ts";
import { DATATYPES } from "../../../src/api/protocol/values.ts";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { Interpreter, TenonError, Tensor } from "../../../src/mod.ts";
import { assertSame, identities, samplesOf } from "../../support/samples.ts";
import { listenWith, openHandler } from "../../support/servers.ts";
import { assertInProportion, unlessRefused } from "./fuzzer.ts";

const TOKENS = [
  ...Object.values(DATATYPES),
  ...`x y id data shape parameters outputs binary_data binary_data_size binary_data_output native priority classification
    native_datatype scale zero_point layout NHWC NC4HW4 optional unknown_rank NaN -Infinity`.split(/\s+/),
];

/** A message's JSON and, if it has any, its binary data. */
function partsOf(fields, list, name, { dtype, shape, data }, isBinary) {
  const { body, headers } = writeMessage(fields, list, [{ name, dtype, dims: shape, data }], () => isBinary);
  return isBinary
    ? [body.subarray(0, Number(headers[JSON_LENGTH])), body.subarray(Number(headers[JSON_LENGTH]))]
    : [body];
}

/** A header's value is the first line, so that it is edited too. */
const withLength = ([json, binary]) =>
  Buffer.concat([Buffer.from(`${binary ? json.length : ""}\n`), json, binary ?? Buffer.alloc(0)]);

function split(input) {
  const end = input.indexOf("\n");
  const header = input.toString("latin1", 0, Math.min(end, 100)).replace(/[^!-~]/g, "");
  return { header: header || null, headers: header ? { [JSON_LENGTH]: header } : {}, body: input.subarray(end + 1) };
}

const asTensor = ({ dtype, dims, data }) => ({ dtype, shape: dims, data });

async function ask(server, dtype, body, headers) {
  const response = await server.post(dtype, body, { headers });
  if (response.ok)
    return { length: response.headers.get(JSON_LENGTH), body: new Uint8Array(await response.arrayBuffer()) };
  const { code, error } = await response.json();
  assert.ok([400, 413, 415].includes(response.status), `${response.status}: ${error}`);
  throw new TenonError(code, error);
}

export async function requests() {
  const server = await openHandler(identities());
  const fields = { id: "a", parameters: { priority: 1 }, outputs: [{ name: "y", parameters: { binary_data: true } }] };
  return {
    samples: DTYPES.flatMap((dtype) =>
      [false, true].flatMap((isBinary) =>
        samplesOf(dtype).map((tensor, at) => ({
          dtype,
          parts: partsOf(at ? {} : fields, "inputs", "x", tensor, isBinary),
        })),
      ),
    ).concat({
      dtype: "int32",
      parts: ['{"inputs":[{"name":"x","datatype":"INT32","shape":[2,1,2],"data":[[[1,2]],[[3,4]]]}]}'],
    }),
    forms: ["json", "binary"],
    tokens: TOKENS,
    codes: ["INVALID_ARGUMENT", "UNSUPPORTED", "LIMIT_EXCEEDED"],
    runs: 4000,
    join: withLength,
    read: (input, { dtype }) => ask(server, dtype, split(input).body, split(input).headers),
    // Each model gives its input back.
    check(answer, input) {
      assertInProportion(answer.body.length, input, 16);
      const [sent] = readMessage(split(input).body, split(input).header, "inputs", 2 ** 28).tensors;
      assertSame(asTensor(readMessage(answer.body, answer.length, "outputs", 2 ** 28).tensors[0]), asTensor(sent));
    },
    [Symbol.asyncDispose]: server[Symbol.asyncDispose],
  };
}

export async function compressedRequests() {
  const server = await openHandler({ int32: identities().int32 });
  const [tensor] = samplesOf("int32");
  return {
    samples: Object.entries({ gzip: gzipSync, deflate: deflateSync }).map(([encoding, compress]) => ({
      parts: [encoding, compress(partsOf({}, "inputs", "x", tensor, false)[0])],
    })),
    forms: ["binary"],
    codes: ["INVALID_ARGUMENT", "UNSUPPORTED"],
    join: ([encoding, body]) => Buffer.concat([encoding, Buffer.from("\n"), body]),
    runs: 300,
    accepts: 0,
    read: (input) => ask(server, "int32", split(input).body, { "content-encoding": split(input).header ?? "" }),
    check: ({ body }) => assertSame(asTensor(readMessage(body, null, "outputs", 2 ** 28).tensors[0]), tensor),
    [Symbol.asyncDispose]: server[Symbol.asyncDispose],
  };
}

const CLIENT_CODES = ["INVALID_ARGUMENT", "INVALID_RESPONSE", "UNSUPPORTED", "LIMIT_EXCEEDED"];
const port = (name, datatype, parameters) => ({ name, datatype, shape: [-1, 3], parameters });
const QUANTISED = { native_datatype: "INT8", scale: 0.5, zero_point: 1 };

/** Connects to a server on loopback that says what `replies` gives, and runs once. */
async function clientOf(replies) {
  let current = null;
  const server = await listenWith(({ method, url }) => {
    server.seen.length = 0;
    const { body, headers, status } =
      method === "POST" ? current.answer : { body: url.endsWith("/v2") ? "{}" : current.metadata };
    return new Response(body, { headers, status });
  });
  return {
    async read(input, sample) {
      current = replies(input, sample);
      await using model = await Interpreter.connect(`${server.url}/v2/models/m`);
      return {
        ports: [...model.inputs, ...model.outputs],
        results: await model.run({ x: Tensor.alloc("float32", [2, 3]) }),
      };
    },
    check({ ports, results }, input) {
      for (const { dtype, shape = [], quantization: { scale = 1 } = {} } of ports)
        assert.ok(
          DTYPES.includes(dtype) &&
            shape.every((dim) => Number.isSafeInteger(dim) && dim >= -1) &&
            Number.isFinite(scale) &&
            scale !== 0,
        );
      for (const tensor of Object.values(results).filter(Boolean)) {
        assert.equal(
          tensor.data.length,
          tensor.shape.reduce((count, dim) => count * dim, 1),
        );
        assertInProportion(tensor.data.length, input, 1);
      }
    },
    [Symbol.asyncDispose]: async () => server[Symbol.dispose](),
  };
}

const metadataOf = (parameters) =>
  JSON.stringify({
    name: "m",
    platform: "onnx_onnxv1",
    inputs: [port("x", "FP32", parameters)],
    outputs: [port("y", "FP32", parameters)],
    parameters: { backend: "onnx", accelerator: "cpu", model_producer: "p", custom_key: "v" },
  });

export async function metadata() {
  const [body] = partsOf({}, "outputs", "y", samplesOf("int8")[0], false);
  return {
    ...(await clientOf((metadata) => ({ metadata, answer: { body } }))),
    samples: [QUANTISED, { layout: "NHWC", optional: true }].map(metadataOf),
    forms: ["json"],
    tokens: TOKENS,
    codes: CLIENT_CODES,
    runs: 500,
  };
}

export async function answers() {
  return {
    ...(await clientOf((input) => ({ metadata: metadataOf(QUANTISED), answer: split(input) }))),
    samples: ["int8", "float16", "int64", "bool", "string"].flatMap((dtype) =>
      [false, true].map((isBinary) => ({
        parts: partsOf({ model_name: "m" }, "outputs", "y", samplesOf(dtype)[0], isBinary),
      })),
    ),
    forms: ["json", "binary"],
    tokens: TOKENS,
    codes: CLIENT_CODES,
    runs: 500,
    join: withLength,
  };
}

export async function refusals() {
  const client = await clientOf((body) => ({ metadata: metadataOf(), answer: { body, status: 400 } }));
  return {
    ...client,
    samples: [
      '{"error":"no","code":"UNSUPPORTED"}',
      '{"detail":[{"msg":"no"}]}',
      "<html><title>400 Bad Request</title>",
    ],
    forms: ["json"],
    tokens: ["error", "message", "code", "CLOSED", "TIMEOUT"],
    codes: [],
    runs: 150,
    read: (input) => unlessRefused(["INVALID_ARGUMENT", "UNSUPPORTED"], () => client.read(input)),
    check: (outcome) => assert.equal(outcome, undefined),
  };
}
