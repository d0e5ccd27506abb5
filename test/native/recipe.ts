// Prints, as JSON, the words with which threads.c opens a row's `fork` model: what Tenon itself gives the shim.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { INIT } from "../../src/ffi/abi.ts";
import { LocalSession } from "../../src/ffi/local-session.ts";
import { ModelManager } from "../../src/mod.ts";
import { configOf, ROWS } from "../conformance/rows.ts";

const [name, folder] = process.argv.slice(2);
const row = ROWS[name];
const [environment, pending, byOperation] = [[], [], []];

function overhear(method, listen) {
  const original = LocalSession.prototype[method];
  LocalSession.prototype[method] = function (...args) {
    listen(...args);
    return original.apply(this, args);
  };
}

overhear("setEnvironment", (key, value) => environment.push("environment", key, value));
overhear("addOption", (key, value) => pending.push(["option", key, value]));
overhear("addFile", (key, file) => {
  if ("path" in file) return pending.push(["path", key, file.path]);
  const path = join(folder, `file-${pending.length}`);
  writeFileSync(path, new Uint8Array(file.block.buffer, 0, file.size));
  pending.push(["bytes", key, path]);
});
overhear("perform", (operation) => {
  const words = pending.splice(0).flatMap(([kind, ...rest]) => [operation === INIT ? "init" : kind, ...rest]);
  if (words.length > 0) byOperation[operation] = words;
});

// A manager's instances share their weights, where the backend can.
const instances = row.sharesWeights ? 2 : 1;
const source = typeof row.fork === "string" ? { path: row.fork } : { data: row.fork };
await using manager = await ModelManager.open(
  [{ name: "m", ...source, instances }],
  configOf(row, row.refusesThreads ? {} : { threads: 1 }),
);
const { inputs, outputs } = manager.describe("m");
const [n, c, h, w] = row.fixedShape ?? row.shapes?.[0] ?? [1, 4, 8, 8];
const shape = inputs[0].layout === "NHWC" ? [n, h, w, c] : [n, c, h, w];
const twice = outputs.findIndex((output) => output.name === "twice");
console.log(JSON.stringify([...environment, ...byOperation.flat(), "run", shape.join(" "), String(twice)]));
