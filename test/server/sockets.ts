// Clients that write HTTP by hand, so that they can stall, crawl or leave an answer unread.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { sleep } from "../support/expect.ts";
import { float, node, writeModel } from "../support/models.ts";

function unchunk(bytes) {
  const pieces = [];
  for (let at = 0, end = bytes.indexOf("\r\n"); end >= 0; end = bytes.indexOf("\r\n", at)) {
    const size = Number.parseInt(bytes.toString("latin1", at, end), 16);
    if (size === 0) return Buffer.concat(pieces);
    pieces.push(bytes.subarray(end + 2, end + 2 + size));
    at = end + size + 4;
  }
}

/** It is undefined until the headers have come, and NaN for a body in chunks. */
function lengthOfReply(bytes) {
  const end = bytes.indexOf("\r\n\r\n");
  if (end >= 0) return end + 4 + Number(/^content-length: (\d+)/im.exec(bytes.toString("latin1", 0, end))?.[1]);
}

/** `body` is undefined unless it came whole, and `status` is 0 if nothing came. */
function parseReply(bytes) {
  const end = bytes.indexOf("\r\n\r\n");
  if (end < 0) return { status: 0 };
  const [head, rest] = [bytes.toString("latin1", 0, end), bytes.subarray(end + 4)];
  const length = lengthOfReply(bytes);
  const body = Number.isNaN(length) ? unchunk(rest) : bytes.length === length ? rest : undefined;
  return { status: Number(head.split(" ")[1]), head, body };
}

/** Sends a POST's headers. Nothing is read before `reply` is called, which pauses for `pace` ms after each megabyte. */
export function begin(url, path, headers) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  const lines = Object.entries({ host: "localhost", ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  socket.pause().write(`POST ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
  const closed = new Promise((resolve) => socket.on("close", resolve));
  const reply = async (pace = 0) => {
    const pieces = [];
    let [size, wanted] = [0, undefined];
    socket.on("data", (piece) => {
      pieces.push(piece);
      wanted ??= lengthOfReply(Buffer.concat(pieces));
      if (pace > 0 && (size + piece.length) >> 20 > size >> 20) {
        socket.pause();
        sleep(pace).then(() => socket.resume());
      }
      size += piece.length;
      const tail = Buffer.concat(pieces.slice(-7).map((each) => each.subarray(-7))).subarray(-7);
      if (size >= wanted || tail.toString("latin1") === "\r\n0\r\n\r\n") socket.destroy();
    });
    socket.resume();
    await closed;
    return parseReply(Buffer.concat(pieces));
  };
  return { socket, reply, [Symbol.dispose]: () => void socket.destroy() };
}

/** Sends `body`, or only so many of its bytes. */
export function post(url, model, body, { sent = body.length, headers } = {}) {
  const client = begin(url, `/v2/models/${model}/infer`, { "content-length": body.length, ...headers });
  client.socket.write(Buffer.isBuffer(body) ? body.subarray(0, sent) : body.slice(0, sent));
  return client;
}

export async function untilServed(url, pattern, headers) {
  for (let tries = 0; !pattern.test(await (await fetch(url, { headers })).text()); tries++) {
    assert.ok(tries < 3000, `${url} never gave ${pattern}`);
    await sleep(10);
  }
}

export async function pendingBytesOf(url) {
  return Number(/^tenon_http_pending_bytes (\d+)/m.exec(await (await fetch(`${url}/metrics`)).text())[1]);
}

export async function textOf(client) {
  const { status, body } = await client.reply();
  return `${status} ${body}`;
}

/** A model whose answer is as long as its short request asks. */
export const repeater = () =>
  writeModel({
    inputs: { x: float(1), count: { dtype: "int64", shape: [1] } },
    outputs: { y: float("n") },
    nodes: [node("Expand", ["x", "count"], ["y"])],
  });

export const repeating = (value, count, isBinary = true) =>
  JSON.stringify({
    inputs: [
      { name: "x", datatype: "FP32", shape: [1], data: [value] },
      { name: "count", datatype: "INT64", shape: [1], data: [count] },
    ],
    parameters: { binary_data_output: isBinary },
  });

/** Gives the values of an answer's only output, which is binary float32. */
export function floatsIn({ head, body }) {
  const start = Number(/^inference-header-content-length: (\d+)/im.exec(head)[1]);
  return new Float32Array(new Uint8Array(body.subarray(start)).buffer);
}

export const RAW = { "inference-header-content-length": "0" };
