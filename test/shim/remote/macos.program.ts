// A client of a service, for a process that has xnu.c preloaded.
import assert from "node:assert/strict";
import { readdirSync, readlinkSync } from "node:fs";
import { Interpreter } from "../../../src/mod.ts";
import { assertTensor } from "../../support/expect.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { REMOTE, signal } from "../../support/remote.ts";

const names = Array.from({ length: 100 }, (_, index) => `x${index}`);
const inputs = Object.fromEntries(names.map((name) => [name, float(1)]));
const sum = writeModel({ inputs, outputs: { y: float(1) }, nodes: [node("Sum", names, ["y"])] });
await using model = await Interpreter.open(sum, { ...REMOTE, remote: { socket: process.argv[2] } });
const { pid } = model.placement;

// The worker reads nothing until the test continues it, so the inputs' regions fill its socket.
signal(pid, "SIGSTOP");
console.log(pid);
assertTensor(model.runSync(names.map((_, index) => Float32Array.of(index))).y, [1], [4950]);

// It has its work socket, its lifeline and a wake socket, and nothing of the service's or of another client's.
const files = readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`));
assert.equal(files.filter((file) => file.startsWith("socket:")).length, 3, files.join());
