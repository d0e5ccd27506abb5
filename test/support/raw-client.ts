// A second client of the service, written from shim/remote/protocol.h, which sends whatever it is told to.
import assert from "node:assert/strict";
import { join } from "node:path";
import { ABI } from "../../src/ffi/abi.ts";
import { cString, host } from "../../src/ffi/shim.ts";
import { compileLibrary } from "./compiler.ts";

const numbered = (first, names) => Object.fromEntries(names.split(" ").map((name, at) => [name, first + at]));
export const KIND = {
  ...numbered(1, "HELLO HEARTBEAT INTERRUPT ENDED"),
  ...numbered(16, "SET_ENVIRONMENT ADD_OPTION ADD_FILE ADD_REGION DROP_REGION SET_SLOT_TABLE"),
  ...numbered(32, "INIT LOAD RUN CLOSE GET_MODEL_INFO SET_INPUT INVOKE GET_OUTPUT CONTROL READ_KEPT"),
};
export const HELLO = { kind: KIND.HELLO, flags: 1, first: 0x54454e4f4en, second: (1n << 32n) | BigInt(ABI) };

const WAIT_MS = 30_000;
const call = (...parameters) => ({ parameters, result: "i32" });
let library = null;
const raw = () =>
  (library ??= host().open(compileLibrary(join(import.meta.dirname, "raw-client.c")), {
    raw_connect: call("buffer"),
    raw_pair: call("buffer"),
    raw_memory: call("i32", "i32"),
    raw_write: call("i32", "buffer", "i32"),
    raw_read: call("i32", "buffer", "i32"),
    raw_hang_up: call("i32"),
    raw_close: call("i32"),
    raw_send: call("i32", "buffer", "i32", "i32", "i32"),
    raw_receive: call("i32", "buffer", "i32", "i32"),
  }));

export function encode({ kind, flags = 0, instance = 0, sequence = 0, first = 0, second = 0, body = "", size }) {
  const [header, rest] = [Buffer.alloc(40), Buffer.from(body)];
  header.writeUInt32LE(size ?? rest.length, 0);
  header.writeUInt16LE(kind, 4);
  header.writeUInt16LE(flags, 6);
  for (const [at, value] of [instance, sequence, first, second].entries())
    header.writeBigUInt64LE(BigInt(value), 8 + 8 * at);
  return Buffer.concat([header, rest]);
}

/** Undefined at the end, or if nothing comes in time. */
function receive(socket) {
  const header = Buffer.alloc(40);
  if (raw().raw_receive(socket, header, 40, WAIT_MS) <= 0) return undefined;
  const body = Buffer.alloc(header.readUInt32LE(0));
  if (body.length > 0) raw().raw_receive(socket, body, body.length, WAIT_MS);
  const [kind, status, instance] = [header.readUInt16LE(4), header.readUInt16LE(6), header.readBigUInt64LE(8)];
  return { kind, status, instance, text: body.toString().split("\0")[0] };
}

export class RawClient {
  #descriptors = [];
  #sequence = 0;

  constructor(socket) {
    this.control = this.#own(raw().raw_connect(cString(socket)));
  }

  #own(descriptor) {
    assert.ok(descriptor >= 0);
    this.#descriptors.push(descriptor);
    return descriptor;
  }

  sendBytes(socket, bytes, descriptor = -1, copies = descriptor < 0 ? 0 : 1) {
    if (bytes.length > 0) raw().raw_send(socket, bytes, bytes.length, descriptor, copies);
  }

  /** Returns the welcome, unless it is refused. */
  greet(changes) {
    const ends = new Int32Array(new ArrayBuffer(8));
    raw().raw_pair(new Uint8Array(ends.buffer));
    this.work = this.#own(ends[0]);
    this.sendBytes(this.control, encode({ ...HELLO, ...changes }), ends[1]);
    raw().raw_close(ends[1]);
    const welcome = receive(this.work);
    this.instance = welcome?.instance;
    return welcome && JSON.parse(welcome.text);
  }

  /** Returns the reply, if the message is a request and gets one. */
  send(message, descriptor, copies) {
    const isRequest = message.kind >= KIND.INIT && message.kind <= KIND.CONTROL;
    const sequence = isRequest ? ++this.#sequence : 0;
    this.sendBytes(this.work, encode({ instance: this.instance, sequence, ...message }), descriptor, copies);
    return isRequest && message.size === undefined ? receive(this.work) : undefined;
  }

  memory(size, isSealed = true) {
    const descriptor = this.#own(raw().raw_memory(size, Number(isSealed)));
    const transfer = (how) => (array) => {
      how(descriptor, new Uint8Array(array.buffer), array.byteLength);
      return array;
    };
    return { descriptor, write: transfer(raw().raw_write), read: transfer(raw().raw_read) };
  }

  addRegion(id, size) {
    const memory = this.memory(size);
    this.send({ kind: KIND.ADD_REGION, first: id, second: size }, memory.descriptor);
    return memory;
  }

  /** The service's last message, if it has one. */
  ending() {
    const message = receive(this.control);
    return message?.kind === KIND.HEARTBEAT ? this.ending() : message;
  }

  /** The worker reads all that was sent before it sees the end. */
  leave() {
    raw().raw_hang_up(this.work ?? this.control);
    return this.ending();
  }

  [Symbol.dispose]() {
    for (const descriptor of this.#descriptors.splice(0)) raw().raw_close(descriptor);
  }
}
