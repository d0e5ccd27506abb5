// Graphs in which a result returns to another port of the engine that sent the work.
import assert from "node:assert/strict";
import { EngineGraph } from "../../../src/graph.ts";
import { invalid, sleep } from "../../support/expect.ts";
import { ids, lookUp } from "../../support/managers.ts";
import { folderWith } from "../../support/process.ts";
import { test } from "../../support/test.ts";

/** Each wire is written as "from:port>to:port". */
function open(nodes, wires, more = {}) {
  const connections = wires.map((wire) => {
    const [from, fromPort, to, toPort] = wire.split(/[:>]/);
    return { from, to, fromPort: Number(fromPort), toPort: Number(toPort) };
  });
  const engines = Object.entries(nodes).map(([name, node]) => ({ name, node, queueSize: 1, ...more[name] }));
  return EngineGraph.open({ engines, connections });
}

const same = (value) => value;
const valuesOf = async (results) => (await Array.fromAsync(results)).map(({ value, error }) => value ?? error);

test("an Atlas config's host engine gets its model's result back, and is told the port", async () => {
  const config = `graphs {
    engines { id: 10 engine_name: "Host" side: HOST }
    engines { id: 11 engine_name: "Infer" ai_config { items { name: "model_path" value: "m.onnx" } } }
    connects { src_engine_id: 10 target_engine_id: 11 }
    connects { src_engine_id: 11 target_engine_id: 10 target_port_id: 1 }
  }`;
  const Host = (value, { port }) => (port === 0 ? ids(value) : value.y.data[0]);
  const folder = folderWith({ "m.onnx": lookUp(100) });
  await using graph = await EngineGraph.open(config, { folder, nodes: { Host } });
  assert.deepEqual(await valuesOf(graph.run([1, 2, 3])), [101, 102, 103]);
  assert.equal(graph.getNode(10).process, Host);
});

test("the calls of both ports count towards the engine's instances, and full queues do not deadlock", async () => {
  for (const instances of [1, 3]) {
    let [calls, most] = [0, 0];
    const host = async (value, { port }) => {
      most = Math.max(most, ++calls);
      await sleep(value % 2);
      calls--;
      return port === 0 ? value : value + 1;
    };
    const nodes = { host, twice: (value) => 2 * value };
    await using graph = await open(nodes, ["host:0>twice:0", "twice:0>host:1"], { host: { instances } });
    const inputs = Array.from({ length: 40 }, (_, at) => at);
    assert.deepEqual([await valuesOf(graph.run(inputs)), most], [inputs.map((at) => 2 * at + 1), instances]);
  }
});

test("an engine in the middle can make several round trips, skip them, and send the result on", async () => {
  const hub = (text, { port }) => [].concat(Array(text === "skip" ? 2 : port).fill(undefined), text);
  const nodes = { read: same, hub, a: (text) => `${text} a`, b: (text) => `${text} b`, write: (text) => `${text}.` };
  const wires = ["read:0>hub:0", "hub:0>a:0", "a:0>hub:1", "hub:1>b:0", "b:0>hub:2", "hub:2>write:0"];
  await using graph = await open(nodes, wires);
  assert.deepEqual(await valuesOf(graph.run(["x", "skip", "y"])), ["x a b.", "skip.", "y a b."]);
});

test("one round trip can be inside another, and a source can generate the items", async () => {
  const outer = { generate: () => [1, 2], process: (value) => -value };
  const inner = (value, { port }) => (port === 0 ? [value] : [undefined, value + 1]);
  const wires = ["outer:0>inner:0", "inner:0>tenfold:0", "tenfold:0>inner:1", "inner:1>outer:1"];
  await using graph = await open({ outer, inner, tenfold: (value) => 10 * value }, wires);
  assert.deepEqual(await valuesOf(graph.run()), [-11, -21]);
});

test("an item that is sent round again fails", async () => {
  const wires = ["hub:0>a:0", "a:0>hub:1", "hub:1>write:0"];
  await using graph = await open({ hub: (value) => [value], a: same, write: same }, wires);
  await assert.rejects(graph.process(1), invalid('"hub:1"', "port 0", "come back"));
});

test("a loop is a cycle if it returns to the port by which items enter, or has no one sender", async () => {
  const cycles = [
    ["a:0>b:0", "b:0>a:0", "b:0>c:0"],
    ["c:0>a:1", "a:0>b:0", "b:0>a:1"],
    ["a:0>b:1", "b:0>a:1", "b:0>c:0"],
    ["a:0>b:0", "b:0>a:1", "b:0>c:0", "c:0>b:0"],
  ];
  for (const wires of cycles) await assert.rejects(open({ a: same, b: same, c: same }, wires), invalid("form a cycle"));
});
