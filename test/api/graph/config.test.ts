// Building a graph: its configs, its checks and its picture.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { algorithms, EngineGraph, nodes } from "../../../src/graph.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { lookUp } from "../../support/managers.ts";
import { fixture, negate } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test } from "../../support/test.ts";

const pass = (value) => value;
const engine = (name, more) => ({ name, node: pass, ...more });
const open = (...engines) => EngineGraph.open({ engines });
const ATLAS = readFileSync(fixture("formats/graph.config"), "utf8");
const OURS = readFileSync(fixture("formats/graph-v1.json"), "utf8");

const ENGINE_DESC = [
  { id: 1, type: "SOURCE", name: "in", side: "HOST", instance_cnt: 0, next_node_id: [2], user_input_cb: true },
  {
    id: 2,
    type: 0,
    name: "infer",
    soName: ["libnone.so"],
    side: 0,
    instanceCnt: 2,
    nextNodeId: [3],
    oper: [
      {
        name: "ModelManager",
        mode_desc: [{ name: "net", path: "net.onnx", key: "", device_type: "CPU", sub_path: [] }],
      },
      { name: "Post", config: { items: [{ name: "scale", value: "10", sub_items: [] }] } },
    ],
  },
  { id: 3, type: "DEST", name: "out", user_output_cb: true },
];
const ENGINE_DESC_TEXT = `priority: 1
  engines { id: 1 type: SOURCE name: "in" next_node_id: 2 }
  engines { id: 2 name: "infer" instance_cnt: 2 next_node_id: [3]
    oper { name: "ModelManager" mode_desc { path: "net.onnx" frequency: HIGH inputs { name: "ids" paras { name: "size" } } } }
    oper { name: "Post" config { items { name: "scale" value: "10" } } } }
  engines { id: 3 type: DEST name: "out" }`;

test("graph.config, EngineDesc and version 1 of our JSON each build the pipeline", async () => {
  using _ = algorithms.register("Post", ({ y }, { config }) => y.data[0] * config.items[0].value);
  const folder = folderWith({ "net.onnx": lookUp(100) });
  const configs = [
    [ATLAS, 20],
    [OURS, "net"],
    [JSON.stringify(ENGINE_DESC), 2],
    [{ engines: ENGINE_DESC }, 2],
    [ENGINE_DESC_TEXT, 2],
  ];
  for (const [config, key] of configs) {
    await using graph = await EngineGraph.open(config, { folder, nodes: { Reader: pass } });
    assert.equal(await graph.process(Int32Array.of(5)), 1050);
    const { instances, placement } = graph.getNode(key).describe();
    assert.deepEqual([instances, placement.accelerator], [2, "cpu"]);
  }
  await assert.rejects(
    EngineGraph.open(ATLAS, { folder, nodes: { Reader: pass }, accelerator: "npu" }),
    tenonError("UNSUPPORTED", '"InferenceEngine"', "npu"),
  );
  await assert.rejects(
    EngineGraph.open(ENGINE_DESC_TEXT.replace('name: "Post"', 'name: "Pots"'), { folder }),
    invalid('"infer"', '"Pots"'),
  );
});

test("graph.config is recorded in our names, with Atlas's defaults", () => {
  const { engines, connections, ...rest } = EngineGraph.parse(ATLAS);
  const { config, ...inference } = engines[1];
  assert.deepEqual(rest, { id: 100, priority: 1, deviceId: "0" });
  assert.deepEqual(inference, {
    name: "InferenceEngine",
    id: 20,
    side: "device",
    priority: 5,
    instances: 2,
    queueSize: 4,
    soNames: ["./libInferenceEngine.so", "./libDvpp.so"],
  });
  assert.deepEqual([config.items.length, engines[0].queueSize], [4, 200]);
  assert.deepEqual(connections[1], { from: 20, to: 30, fromPort: 0, toPort: 0 });
  assert.deepEqual(EngineGraph.parse(JSON.stringify(EngineGraph.parse(ATLAS))), EngineGraph.parse(ATLAS));
  assert.equal(EngineGraph.parseAll(ATLAS + ATLAS).length, 2);
});

test("a config as people save it reads the same", () => {
  for (const text of [ATLAS, OURS]) {
    const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
    for (const form of [
      windows,
      Buffer.from(windows),
      Buffer.from(windows, "utf16le"),
      text.replaceAll("\n", "\r"),
      `\n\n${text.trim()}`,
    ])
      assert.deepEqual(EngineGraph.parse(form), EngineGraph.parse(text));
  }
});

test("a bad config is refused with its cause", async () => {
  const cases = [
    [ATLAS.replace("queue_size", "queue_siz"), invalid("line 15", "did you mean queue_size")],
    [ATLAS.replace("side: DEVICE", "side: NPU"), invalid("line 12", "DEVICE, HOST")],
    [ATLAS.replace("target_graph_id: 100", "target_graph_id: 7"), tenonError("UNSUPPORTED", "graph 7")],
    [ATLAS.replace("target_engine_id: 30", "target_engine_id: 31"), invalid("31", "10, 20, 30")],
    [ATLAS.replace("id: 30", "id: 20"), invalid('"InferenceEngine" and "Post"', "id 20")],
    [ATLAS, invalid('Engine "Reader"', "no node or algorithm")],
    [ATLAS + ATLAS, invalid("2 graphs", "parseAll")],
    [OURS.replace('"version": 1', '"version": 2'), tenonError("UNSUPPORTED", "version 2")],
    [OURS.replace("instances", "instanses"), invalid("engines[1]", '"instanses"')],
    [OURS.slice(0, -5), invalid("not valid JSON")],
    ["", invalid("at least one engine")],
    ["./graph.config", invalid("not from its path")],
    [" ".repeat(2e6), tenonError("LIMIT_EXCEEDED")],
    [
      `[{"name":"e","config":{"items":[${'{"name":"n","sub_items":['.repeat(3000)}${"]}".repeat(3000)}]}}]`,
      tenonError("LIMIT_EXCEEDED", "deep"),
    ],
  ];
  for (const [config, check] of cases) await assert.rejects(EngineGraph.open(config), check);
});

test("a cycle or a wrong kind of engine is an error that names them", async () => {
  const ring = [
    engine("in", { next: "a" }),
    engine("out"),
    engine("a", { next: "b" }),
    engine("b", { next: ["c", "out"] }),
    engine("c", { next: "a" }),
  ];
  await assert.rejects(open(...ring), invalid('cycle: "b" → "c" → "a" → "b"'));
  await assert.rejects(open(engine("a", { next: "a" })), invalid('"a" → "a"'));
  await assert.rejects(open(engine("a", { next: "c" }), engine("b")), invalid('"a" names the engine "c"'));
  await assert.rejects(open(engine("a", { next: ["b", "b"] }), engine("b")), invalid("twice"));
  await assert.rejects(open(engine("a"), engine("b", { type: "source" })), invalid('"b" is a source', '"a"'));
  await assert.rejects(open(engine("a", { type: "destination" }), engine("b")), invalid('"a" is a destination'));
  await assert.rejects(open(engine("a", { type: "source", next: [] }), engine("b")), invalid("nothing feeds"));
});

test("tensors are matched by type, dtype, shape and parameters, unless that is turned off", async () => {
  const width = (value) => ({ parameters: [{ name: "width", value }] });
  const suits = async (output, input, more) =>
    (await open(engine("a", { outputs: [output] }), engine("b", { inputs: [input], ...more }))).close();
  const matches = [
    [{ type: "AIImageBuffer" }, { type: "AISimpleTensor" }],
    [{ type: "Mine", compatibleTypes: ["Base"] }, { type: "Base" }],
    [{ shape: [1, -1] }, { shape: [-1, 3], dtype: "int8" }],
    [
      { shape: [1, 3, 4, 5], layout: "NCHW" },
      { shape: [1, 4, 5, 3], layout: "NHWC" },
    ],
    [width(640), width(0)],
  ];
  for (const [output, input] of matches) await suits(output, input);
  const mismatches = [
    [{ type: "AISimpleTensor" }, { type: "AIImageBuffer" }, 'the type "AISimpleTensor"'],
    [{ dtype: "uint8" }, { dtype: "float32" }, "has uint8"],
    [{ shape: [1, 2] }, { shape: [1, 3] }, "[1, 2]"],
    [{ shape: [1] }, { shape: [1, 1] }, "[1, 1]"],
    [width(640), width(320), 'width "640"'],
  ];
  for (const [output, input, words] of mismatches) {
    await assert.rejects(suits(output, input), invalid('engine "a"', 'engine "b"', words));
    await suits(output, input, { needVerify: false });
    await suits({ ...output, name: "t" }, { ...input, name: "t" }, { ignoredTensors: ["t"] });
  }
});

test("tensors go by name, and the rest in order; ignored ones are left out of that", async () => {
  const named = (...names) => names.map((name) => ({ name }));
  using _ = nodes.register({ name: "b", inputs: named("x", "mask", "hint"), ignoredTensors: ["hint"] }, () => pass);
  const giver = engine("a", { outputs: named("mask", "debug", "y") });
  await assert.rejects(
    open(giver, { name: "b" }),
    invalid('inputs "x" of engine "b"', 'outputs "debug", "y" of engine "a"'),
  );
  await using graph = await open(giver, { name: "b", ignoredTensors: ["debug"] });
  for (const value of [{ y: 3, debug: 2, mask: 1 }, [1, 2, 3]])
    assert.deepEqual(await graph.process(value), { x: 3, mask: 1 });
});

test("models that do not fit are refused, and no node stays open", async () => {
  let closed = 0;
  using _ = nodes.register("first", () => ({ process: pass, close: () => closed++ }));
  const model = (name, data) => ({ name, models: [{ name, data }] });
  await assert.rejects(
    open({ name: "first" }, model("floats", negate("n")), model("integers", lookUp())),
    invalid('output "y" of engine "floats" has float32', 'input "ids" of engine "integers" takes int32'),
  );
  assert.equal(closed, 1);
});

test("it prints itself as Mermaid, in which a name stays text", async () => {
  await using graph = await open(
    engine('a"] --> <b>#x;\n', { next: ["模型", "end"] }),
    engine("模型", { next: "end", side: "device", instances: 2 }),
    engine("end"),
  );
  const lines = [
    "flowchart LR",
    'e0(["a#34;#93; --#62; #60;b#62;#35;x#59;#10;"])',
    'e1["模型<br>device ×2"]',
    'e2[["end"]]',
    "e0 --> e1",
    'e0 -->|"0 → 0"| e2',
    'e1 -->|"0 → 1"| e2',
  ];
  assert.equal(graph.toMermaid(), `${lines.join("\n  ")}\n`);
  assert.match(
    EngineGraph.toMermaid(ATLAS),
    /e1\["InferenceEngine<br>device ×2"]\n.*\n {2}e0 --> e1\n {2}e1 --> e2\n$/,
  );
});

test("a config with no graphs, data that is not base64, or a list of lists for a key is refused", () => {
  assert.throws(() => EngineGraph.parseAll('{"graphs":[]}'), invalid("empty"));
  for (const data of ["a", "net.onnx"])
    assert.throws(() => EngineGraph.parse(JSON.stringify([{ name: "a", models: [{ data }] }])), invalid("base64"));
  assert.throws(() => EngineGraph.parse('[{"name":"a","models":[{"path":"a","subKey":[["k"]]}]}]'), invalid("sub_key"));
});

test("a misspelt item of an engine or of an algorithm is an error, and a node's own items are not", async () => {
  const config = (...names) => ({ items: names.map((name) => ({ name, value: "3" })) });
  const meant = (name) => invalid('Engine "e"', `did you mean "${name}"?`);
  await assert.rejects(open({ name: "e", config: config("model_pth") }), meant("model_path"));
  await assert.rejects(open({ name: "e", config: config("model_path", "queue_limt") }), meant("queue_limit"));
  using _ = algorithms.register({ name: "e", config: config("scale", "mean_r", "min_score") }, (x) => x);
  await assert.rejects(open({ name: "e", config: config("scael") }), meant("scale"));
  await using graph = await open({ name: "e", config: config("scale2", "mean_g", "max_score", "queue_limt") });
  assert.equal(await graph.process(1), 1);
});
