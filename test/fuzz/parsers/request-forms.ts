// The other forms of a request: long JSON, which a server reads in pieces, and raw bytes.
import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import { JSON_LENGTH, readMessage } from "../../../src/api/protocol/message.ts";
import { TenonError } from "../../../src/mod.ts";
import { JSON_PIECE } from "../../../src/server/long-json.ts";
import { readRequest } from "../../../src/server/requests.ts";
import { RAW } from "../../server/sockets.ts";
import { identity } from "../../support/models.ts";
import { openHandler } from "../../support/servers.ts";
import { unlessRefused } from "./fuzzer.ts";

const CODES = ["INVALID_ARGUMENT", "LIMIT_EXCEEDED"];
const MOST_BYTES = 2 ** 20;
const MOST_GAPS = 200;

/** Spaces after its commas make each array long. Two wide gaps, which move with any edit, end a piece each. */
function widen(json) {
  const [parts, choice] = [json.toString("latin1").split(","), crc32(json)];
  const wide = [choice % parts.length, (choice >>> 16) % parts.length];
  const gapAfter = (at) => " ".repeat(wide.includes(at) ? JSON_PIECE : at < MOST_GAPS ? 1024 : 0);
  return Buffer.from(parts.map((part, at) => gapAfter(at) + part).join(","), "latin1");
}

const requestOf = (...inputs) => `{"id":"\\"data\\":[","inputs":[${inputs.map((fields) => `{${fields}}`)}]}`;
const byName = ({ tensors }) => new Map(tensors.map((tensor) => [tensor.name, tensor]));

export const longRequests = () => ({
  samples: [
    requestOf('"name":"x","datatype":"INT32","shape":[2,2,2],"data":[[[1,2],[3,4]],[[5,6],[7,8]]]'),
    requestOf('"data":[[1.5],[null],[-0.25],["NaN"]],"name":"x","datatype":"FP32","shape":[4,1],"parameters":{"a":1}'),
    requestOf('"name":"x","datatype":"BYTES","shape":[2,2],"data":["]", "\\\\", "\\"],[", "é"]'),
    requestOf(
      '"name":"a","datatype":"INT64","shape":[3],"data":[9007199254740993,"12",0]',
      '"name":"b","datatype":"BOOL","shape":[3,0],"data":[[],[],[]]',
    ),
    '{"inputs":[{"name":"x","datatype":"UINT8","shape":[2],"data":[0,255]}],"outputs":[{"name":"y","data":[1,2,3]}]}',
  ],
  forms: ["json", "text"],
  tokens: ["data", "parameters", "binary_data_size", "inputs", "[1]", "[]", "[1,2]", "NaN", "FP16", "BYTES"],
  codes: [],
  runs: 400,
  async read(json) {
    const [body, signal] = [widen(json), new AbortController().signal];
    const inPieces = await unlessRefused(CODES, () =>
      readRequest(body, null, { maxTensorBytes: MOST_BYTES, signal, reserve() {} }),
    );
    const whole = await unlessRefused(CODES, () => readMessage(body, null, "inputs", MOST_BYTES));
    return [inPieces, whole].map((outcome) => outcome && byName(outcome.value));
  },
  check: ([inPieces, whole]) => assert.deepEqual(inPieces, whole),
});

const RAW_INPUTS = {
  fixed: { dtype: "float32", shape: [2, 3] },
  rows: { dtype: "int16", shape: ["n", 3] },
  columns: { dtype: "int64", shape: ["batch", 2, "n"] },
  pixels: { dtype: "uint8", shape: [1, "n", 3] },
  text: { dtype: "string", shape: [1] },
};

export async function rawRequests() {
  const names = Object.keys(RAW_INPUTS);
  const server = await openHandler(Object.fromEntries(names.map((name) => [name, identity(RAW_INPUTS[name])])));
  return {
    samples: names.map((name) => ({ name, parts: ["\ufeffé, 😀 and the rest".repeat(name === "fixed" ? 1 : 2)] })),
    forms: ["binary", "text"],
    codes: ["INVALID_ARGUMENT"],
    runs: 400,
    async read(body, { name }) {
      const response = await server.post(name, body, { headers: RAW });
      if (response.ok) return [new Uint8Array(await response.arrayBuffer()), response.headers.get(JSON_LENGTH)];
      const { code, error } = await response.json();
      assert.equal(response.status, 400, error);
      throw new TenonError(code, error);
    },
    // Each model gives its input back.
    check([body, length], input, { name }) {
      const [{ dtype, dims, data }] = readMessage(body, length, "outputs", 2 ** 28).tensors;
      assert.ok(RAW_INPUTS[name].shape.every((dim, axis) => typeof dim === "string" || dim === dims[axis]));
      const bytes = dtype === "string" ? Buffer.from(data[0]) : Buffer.from(data.slice().buffer);
      assert.ok(bytes.equals(input));
    },
    [Symbol.asyncDispose]: server[Symbol.asyncDispose],
  };
}
