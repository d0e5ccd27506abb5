// Assembles SmolLM2-135M-Instruct from its published weights, in the form that onnxruntime-genai exports: 4-bit
// matrices, GroupQueryAttention and a float32 cache.
import { readFile, writeFile } from "node:fs/promises";
import { downloadFile } from "../../api/model/resolve.ts";
import { cached, cachedCopy } from "./cached.ts";
import { type Graph, type Node, type ValueType, type Weight, writeModel } from "./onnx-writer.ts";
import { openSafetensors, type ReadWeight } from "./safetensors.ts";

const REPO = "HuggingFaceTB/SmolLM2-135M-Instruct";
const CONTRIB = "com.microsoft";
/** This many weights share a scale. */
const BLOCK = 32;
/** MatMulNBits may then round its input to int8, which is its fastest way. */
const INT8_ACCURACY = 4;

/** These are fields of config.json. */
interface Llama {
  hidden_size: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_hidden_layers: number;
  num_key_value_heads: number;
  rms_norm_eps: number;
  rope_theta: number;
  vocab_size: number;
}

/** A level from 0 to 15 stands for (level − 8) × its block's scale. The weight that is furthest from 0 gets level 0. */
function toFourBits(values: Float32Array): { levels: Uint8Array; scales: Float32Array } {
  const [levels, scales] = [new Uint8Array(values.length / 2), new Float32Array(values.length / BLOCK)];
  for (let start = 0; start < values.length; start += BLOCK) {
    let extreme = 0;
    for (let at = start; at < start + BLOCK; at++) if (Math.abs(values[at]) > Math.abs(extreme)) extreme = values[at];
    const scale = (scales[start / BLOCK] = extreme / -8 || 1);
    for (let at = start; at < start + BLOCK; at++)
      levels[at >> 1] |= Math.min(Math.round(values[at] / scale) + 8, 15) << (4 * (at & 1));
  }
  return { levels, scales };
}

function assemble(config: Llama, read: ReadWeight): Graph {
  const { hidden_size: width, num_attention_heads: heads, num_key_value_heads: cacheHeads } = config;
  const headWidth = width / heads;
  const nodes: Node[] = [];
  const weights: Record<string, Weight> = {};
  const inputs: Graph["inputs"] = {
    input_ids: { dtype: "int64", shape: ["batch_size", "sequence_length"] },
    attention_mask: { dtype: "int64", shape: ["batch_size", "total_sequence_length"] },
  };
  const outputs: Graph["outputs"] = {
    logits: { dtype: "float32", shape: ["batch_size", "sequence_length", config.vocab_size] },
  };

  function add(op: string, from: string[], rest?: Partial<Node>): string {
    const node = { op, inputs: from, outputs: [`${op}_${nodes.length}`], ...rest };
    nodes.push(node);
    return node.outputs[0];
  }

  function keep(name: string, weight: Weight = { dtype: "float32", ...read(name) }): string {
    weights[name] = weight;
    return name;
  }

  /** Several matrices become one, whose output is theirs side by side. */
  function multiply(input: string, names: string[], rest?: Partial<Node>): string {
    const matrices = names.map((name) => read(`${name}.weight`));
    const values = new Float32Array(matrices.reduce((count, { data }) => count + data.length, 0));
    let filled = 0;
    for (const { data } of matrices) values.set(data, (filled += data.length) - data.length);
    const K = matrices[0].shape[1];
    const N = values.length / K;
    const { levels, scales } = toFourBits(values);
    const stored = [
      keep(`${names[0]}.levels`, { dtype: "uint8", shape: [N, K / BLOCK, BLOCK / 2], data: levels }),
      keep(`${names[0]}.scales`, { dtype: "float32", shape: [scales.length], data: scales }),
    ];
    const attributes = { K, N, bits: 4, block_size: BLOCK, accuracy_level: INT8_ACCURACY };
    return add("MatMulNBits", [input, ...stored], { attributes, domain: CONTRIB, ...rest });
  }

  const normalise = (input: string, name: string) =>
    add("SimplifiedLayerNormalization", [input, keep(`${name}.weight`)], {
      attributes: { axis: -1, epsilon: config.rms_norm_eps },
    });

  /** Gives the table by which each position turns each pair of a head's channels. */
  function rotation(part: "cos" | "sin"): string {
    const [positions, pairs] = [config.max_position_embeddings, headWidth / 2];
    const angle = (at: number) => Math.floor(at / pairs) / config.rope_theta ** ((at % pairs) / pairs);
    const data = new Float32Array(positions * pairs).map((_, at) => Math[part](angle(at)));
    return keep(part, { dtype: "float32", shape: [positions, pairs], data });
  }

  // GroupQueryAttention takes the mask as the last token's position and the total length.
  const toInt32 = (input: string) => add("Cast", [input], { attributes: { to: 6 } });
  const one = keep("one", { dtype: "int64", shape: [1], data: BigInt64Array.of(1n) });
  const length = add("ReduceSum", ["attention_mask", one], { attributes: { keepdims: 0 } });
  const total = add("Squeeze", [add("Shape", ["attention_mask"], { attributes: { start: 1 } })]);
  const positions = [toInt32(add("Sub", [length, one])), toInt32(total), rotation("cos"), rotation("sin")];

  function attend(input: string, layer: number): string {
    const name = `model.layers.${layer}.self_attn`;
    const [past, present] = ["past_key_values", "present"].map((when) => [
      `${when}.${layer}.key`,
      `${when}.${layer}.value`,
    ]);
    const cache = (axis: string): ValueType => ({
      dtype: "float32",
      shape: ["batch_size", cacheHeads, axis, headWidth],
    });
    for (const port of past) inputs[port] = cache("past_sequence_length");
    for (const port of present) outputs[port] = cache("total_sequence_length");
    const packed = multiply(input, [`${name}.q_proj`, `${name}.k_proj`, `${name}.v_proj`]);
    const attended = add("GroupQueryAttention", [packed, "", "", ...past, ...positions], {
      outputs: [name, ...present],
      attributes: { num_heads: heads, kv_num_heads: cacheHeads, do_rotary: 1 },
      domain: CONTRIB,
    });
    return multiply(attended, [`${name}.o_proj`]);
  }

  function feedForward(input: string, name: string): string {
    const [gate, up] = ["gate_proj", "up_proj"].map((part) => multiply(input, [`${name}.${part}`]));
    return multiply(add("Mul", [add("Mul", [gate, add("Sigmoid", [gate])]), up]), [`${name}.down_proj`]);
  }

  let value = add("Gather", [keep("model.embed_tokens.weight"), "input_ids"]);
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const name = `model.layers.${layer}`;
    value = add("Add", [value, attend(normalise(value, `${name}.input_layernorm`), layer)]);
    value = add("Add", [value, feedForward(normalise(value, `${name}.post_attention_layernorm`), `${name}.mlp`)]);
  }
  // The embeddings are also the last matrix.
  multiply(normalise(value, "model.norm"), ["model.embed_tokens"], { outputs: ["logits"] });
  return { name: "smollm2", inputs, outputs, nodes, weights };
}

/** The path of the model, in the folder "onnx". Its configs and its tokenizer are in the folder above. */
export async function smolLm(signal?: AbortSignal): Promise<string> {
  const config = JSON.parse(await readFile(await cachedCopy(`${REPO}/config.json`, signal), "utf8"));
  for (const name of ["generation_config.json", "tokenizer.json", "tokenizer_config.json"])
    await cachedCopy(`${REPO}/${name}`, signal);
  return cached(`${REPO}/onnx/assembled_q4.onnx`, async (target) => {
    const read = openSafetensors(await readFile(await downloadFile(`hf://${REPO}/model.safetensors`, { signal })));
    await writeFile(target, writeModel(assemble(config, read)));
  });
}
