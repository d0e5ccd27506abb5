// What people write or keep beside a model: names on Hugging Face, AIPP configs and blocks, graphs, labels, signatures,
// and the settings of QNN and of generation.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join, posix, win32 } from "node:path";
import { checkQnnOptions, readExtensionConfig } from "../../../src/api/backends/qnn/options.ts";
import { readHubName, showHubName } from "../../../src/api/model/hub/name.ts";
import { configBeside } from "../../../src/api/text/config.ts";
import { EngineGraph } from "../../../src/graph.ts";
import { Aipp, Interpreter, TenonError } from "../../../src/mod.ts";
import { parseLabels } from "../../../src/vision.ts";
import { LABEL_FILES } from "../../support/label-files.ts";
import { float, node, writeModel } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { assertInProportion, saved, unlessRefused } from "./fuzzer.ts";

const CODES = ["INVALID_ARGUMENT", "UNSUPPORTED", "LIMIT_EXCEEDED"];
const TEXT_FORMAT = ["{", "}", "<", ">", "[1, 2]", "[]", "\"a\" 'b'", '"\\377"', '"\\U0010ffff"', "true", "-inf", "1f"];

export const aippConfigs = () => ({
  samples: [
    ...saved("aipp/camera.cfg", "aipp/two-inputs.cfg"),
    'aipp_op { aipp_mode: dynamic max_src_image_size: 9000 related_input_name: "a" input_edge_idx: [0, 1] }',
  ],
  forms: ["text"],
  tokens: [
    ...TEXT_FORMAT,
    ..."YUV400_U8 YUYV_U8 XRGB8888_U8 RAW10 dynamic crop:true resize:true padding:true csc_switch:true".split(" "),
    ..."resize_output_w:16384 left_padding_size:16384 padding_value:1e38 var_reci_chn_3:0 multi_shape_op{}".split(" "),
  ],
  codes: CODES,
  runs: 2500,
  read(bytes) {
    try {
      return Aipp.parseAll(bytes, { strict: bytes.length % 4 === 3 });
    } catch (error) {
      if (!/^line \d+: |has no aipp_op/.test(error.message)) throw new Error("It names no line", { cause: error });
      throw error;
    }
  },
  check(all) {
    assert.ok(all.length > 0);
    for (const { options } of all) assert.deepEqual(new Aipp(options).options, options);
  },
});

const ITEM = { crop: { x: 2, y: 2, width: 32, height: 32 }, resize: { width: 16, height: 16 }, mean: [1, 2, 3] };

export const aippBlocks = () => ({
  samples: [
    { format: "NV12", csc: { to: "RGB" }, items: [ITEM, { ...ITEM, min: 0.5, varReci: 0.25 }] },
    { format: "RGB", swapRbUv: true, padding: { top: 2, left: 1 } },
    { format: "GRAY", ...ITEM, mean: 1 },
  ].map((options) => new Aipp({ width: 64, height: 48, ...options }).toBlock()),
  forms: ["binary"],
  codes: CODES,
  runs: 2500,
  read: Aipp.fromBlock,
  check(aipp, input) {
    const block = aipp.toBlock();
    assert.equal(block.length, input.length);
    assert.deepEqual(Aipp.fromBlock(block).toBlock(), block);
  },
});

function jsonOf(graph) {
  return JSON.stringify(graph, function (key, value) {
    return this[key] instanceof Uint8Array ? Buffer.from(this[key]).toString("base64") : value;
  });
}

async function checkGraphs(graphs) {
  assert.ok(graphs.length > 0);
  for (const graph of graphs) {
    const text = jsonOf(graph);
    assert.equal(jsonOf(EngineGraph.parse(text)), text);
    await unlessRefused(CODES, () => assert.match(EngineGraph.toMermaid(graph), /^flowchart/));
  }
}

export const graphTexts = () => ({
  samples: [
    ...saved("formats/graph.config"),
    `engines { id: 1 name: "a" type: SOURCE next_node_id: 2 oper { name: "o" config { items { name: "k" sub_items { name: "s" } } } } }
     engines { id: 2 name: "b" oper { name: "p" mode_desc { data: "\\001" inputs { name: "x" paras { name: "n" } } } } }`,
  ],
  forms: ["text"],
  tokens: [
    ...TEXT_FORMAT,
    "oam_config{a{}}",
    "connects{}",
    "engines{}",
    "graphs{}",
    "target_graph_id:9",
    'sub_key:"k"',
    "HOST",
  ],
  codes: CODES,
  runs: 2000,
  read: EngineGraph.parseAll,
  check: checkGraphs,
});

export const graphJson = () => ({
  samples: [
    ...saved("formats/graph-v1.json"),
    JSON.stringify({
      graphs: [
        {
          graph_id: 1,
          engines: [
            {
              id: 1,
              engine_name: "a",
              so_name: ["a.so"],
              ai_config: { items: [{ name: "k", value: 1, sub_items: [] }] },
            },
            {
              id: 2,
              engine_name: "b",
              ai_model: [{ data: "AAEC", sub_key: ["k"], inputs: [{ name: "x", shape: [-1] }] }],
            },
          ],
          connects: [{ src_engine_id: 1, target_engine_id: 2, target_port_id: 0 }],
        },
      ],
    }),
  ],
  forms: ["json"],
  tokens:
    "graphs engines next version type source dest node operations models path batching soName from to toPort a b".split(
      " ",
    ),
  codes: CODES,
  runs: 2500,
  read: EngineGraph.parseAll,
  check: checkGraphs,
});

export const labelFiles = () => ({
  samples: Object.values(LABEL_FILES),
  forms: ["text", "json"],
  tokens: [
    "names:",
    "id2label",
    "- ",
    "&a",
    "*a",
    "!!int",
    "<<:",
    "|",
    "? ",
    "n01440764",
    "item {",
    "id,name",
    "'\\x",
    '""',
  ],
  codes: ["INVALID_ARGUMENT", "LIMIT_EXCEEDED"],
  runs: 4000,
  read: parseLabels,
  check(labels, input) {
    assert.ok(labels.length > 0 && labels.length <= 1_000_000 && labels.every((label) => typeof label === "string"));
    assertInProportion(labels.filter(Boolean).length, input, 1);
    if (labels.length < 100) assert.deepEqual(parseLabels(JSON.stringify({ id2label: { ...labels } })), labels);
  },
});

export function qnnConfigs() {
  const file = join(folderWith(), "htp.json");
  const core = { core_id: 0, perf_profile: "burst", rpc_control_latency: 100 };
  return {
    samples: [JSON.stringify({ devices: [{ device_id: 0, cores: [core, { core_id: 1 }] }], graphs: [] })],
    forms: ["json"],
    tokens: ["devices", "cores", "perf_profile", "rpc_polling_time", "default", "low_balanced"],
    codes: ["INVALID_ARGUMENT", "UNSUPPORTED"],
    runs: 500,
    read(bytes) {
      writeFileSync(file, bytes);
      return readExtensionConfig(file, true);
    },
    check: (options) => assert.deepEqual(checkQnnOptions(options), options),
  };
}

export const hubNames = () => ({
  samples: ["hf://me/net/onnx/model.onnx", "hf://a-b/c.d@refs/pr/12/m%20n.xml", "hf://me/net@try%2Fthis/a/b/c.param"],
  forms: ["text"],
  tokens: ["/", "..", "/../", "%2e%2e", "%2F", "%5C", "\\", "C:", "@", "--", "%00", "%", "%25", "?", "#", " ", "é"],
  codes: CODES,
  runs: 2500,
  read: (bytes) => readHubName(bytes.toString()),
  check(name) {
    assert.deepEqual(readHubName(showHubName(name)), name);
    assert.equal(name.repository.replace("/", "--").split("--").length, 2);
    for (const part of [name.repository, name.revision, name.file].filter(Boolean))
      for (const system of [posix, win32])
        assert.equal(system.resolve("/cache", part).replaceAll("\\", "/").replace(/^\w:/, ""), `/cache/${part}`);
  },
});

export function generationConfigs() {
  const folder = folderWith();
  return {
    samples: [
      { eos_token_id: [2, 7], max_position_embeddings: 2048 },
      { eos_token_id: 2, n_positions: 1024 },
      { model: { eos_token_id: 2, context_length: 4096, decoder: { head_size: 64 } } },
    ].map((config) => JSON.stringify(config)),
    forms: ["json"],
    tokens: ["model", "decoder", "eos_token_id", "context_length", "n_positions", "head_size"],
    codes: ["INVALID_MODEL"],
    runs: 400,
    read(bytes) {
      writeFileSync(join(folder, "genai_config.json"), bytes);
      return configBeside(join(folder, "model.onnx"));
    },
    check({ stop = [], contextLength = 1, headSize = 1 }, input) {
      const json = JSON.parse(new TextDecoder().decode(input));
      const stated = json.eos_token_id === undefined ? json.model?.eos_token_id : json.eos_token_id;
      assert.deepEqual(stop, Array.isArray(stated) ? stated : [stated ?? []].flat());
      assert.ok([...stop, contextLength, headSize].every(Number.isInteger) && contextLength > 0 && headSize > 0);
    },
  };
}

const PORTS = {
  inputs: { x: float(-1, 2), ids: { dtype: "int64", shape: [3] } },
  outputs: { y: float(-1, 2), same: { dtype: "int64", shape: [3] } },
};

/** Whether a program that was written for an entry works with a plain tensor that is always there. */
function fits({ dtype, shape, quantized, kind, keyDtype, optional }, port, isInput) {
  if (dtype !== port?.dtype || quantized || kind || keyDtype || (optional && isInput)) return false;
  const isAlike = (dim, axis) => dim === port.shape[axis] || dim === -1 || port.shape[axis] === -1;
  return !shape || (shape.length === port.shape.length && shape.every(isAlike));
}

function isMatch(signature) {
  const allFit = (side) =>
    Object.entries(signature[side]).every(([name, entry]) => fits(entry, PORTS[side][name], side === "inputs"));
  return Object.keys(signature.inputs).length === 2 && allFit("inputs") && allFit("outputs");
}

export function signatures() {
  const model = writeModel({ ...PORTS, nodes: [node("Neg", ["x"], ["y"]), node("Identity", ["ids"], ["same"])] });
  return {
    samples: [PORTS, { inputs: { x: float(4, 2), ids: { dtype: "int64", optional: false } }, outputs: {} }].map(
      (signature) => JSON.stringify({ signature }),
    ),
    forms: ["json"],
    tokens: "x y ids same dtype shape optional quantized kind keyDtype sequence map float32 int64".split(" "),
    codes: CODES,
    runs: 400,
    async read(bytes) {
      const { signature } = Object(await new Response(bytes).json().catch(() => null));
      if (!signature) throw new TenonError("INVALID_ARGUMENT", "It has no signature");
      try {
        await Interpreter.openSync(model, { signature, threads: 1 }).close();
        return { signature, isOpened: true };
      } catch (error) {
        if (error.code !== "INVALID_MODEL") throw error;
        return { signature, isOpened: false };
      }
    },
    check: ({ signature, isOpened }) => assert.equal(isOpened, isMatch(signature)),
  };
}
