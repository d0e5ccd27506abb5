// ResNet-18 is published as weights alone, so this assembles its ONNX graph: batch norm folded, and a softmax.
import { readFile, writeFile } from "node:fs/promises";
import { downloadFile } from "../../api/model/resolve.ts";
import { cached, cachedCopy } from "./cached.ts";
import { type Graph, type Node, type Weight, writeModel } from "./onnx-writer.ts";
import { openSafetensors, type ReadWeight } from "./safetensors.ts";

const REPO = "timm/resnet18.a1_in1k";
const BATCH_NORM_EPSILON = 1e-5;

function assemble(read: ReadWeight): Graph {
  const nodes: Node[] = [];
  const weights: Record<string, Weight> = {};

  function add(
    op: string,
    inputs: string[],
    attributes?: Node["attributes"],
    output = `${op}_${nodes.length}`,
  ): string {
    nodes.push({ op, inputs, outputs: [output], attributes });
    return output;
  }

  function keep(name: string, { shape, data } = read(name)): string {
    weights[name] = { dtype: "float32", shape, data };
    return name;
  }

  function convolve(input: string, convolution: string, norm: string, stride: number): string {
    const { shape, data } = read(`${convolution}.weight`);
    const [gain, shift, mean, variance] = ["weight", "bias", "running_mean", "running_var"].map(
      (part) => read(`${norm}.${part}`).data,
    );
    const scales = gain.map((value, channel) => value / Math.sqrt(variance[channel] + BATCH_NORM_EPSILON));
    const perChannel = data.length / shape[0];
    const kernel = { shape, data: data.map((value, at) => value * scales[Math.floor(at / perChannel)]) };
    const bias = { shape: [shape[0]], data: shift.map((value, channel) => value - mean[channel] * scales[channel]) };
    const attributes = { strides: [stride, stride], pads: Array(4).fill((shape[2] - 1) / 2) };
    return add("Conv", [input, keep(`${convolution}.weight`, kernel), keep(`${convolution}.bias`, bias)], attributes);
  }

  function residualBlock(input: string, name: string, stride: number): string {
    const first = add("Relu", [convolve(input, `${name}.conv1`, `${name}.bn1`, stride)]);
    const second = convolve(first, `${name}.conv2`, `${name}.bn2`, 1);
    const shortcut = stride === 1 ? input : convolve(input, `${name}.downsample.0`, `${name}.downsample.1`, stride);
    return add("Relu", [add("Add", [second, shortcut])]);
  }

  let value = add("Relu", [convolve("image", "conv1", "bn1", 2)]);
  value = add("MaxPool", [value], { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] });
  for (const layer of [1, 2, 3, 4]) {
    value = residualBlock(residualBlock(value, `layer${layer}.0`, layer === 1 ? 1 : 2), `layer${layer}.1`, 1);
  }
  value = add("Flatten", [add("GlobalAveragePool", [value])]);
  add("Softmax", [add("Gemm", [value, keep("fc.weight"), keep("fc.bias")], { transB: 1 })], {}, "probs");

  return {
    name: "resnet18",
    inputs: { image: { dtype: "float32", shape: [1, 3, 224, 224] } },
    outputs: { probs: { dtype: "float32", shape: [1, 1000] } },
    nodes,
    weights,
  };
}

export async function resnet18Graph(signal?: AbortSignal): Promise<Graph> {
  return assemble(openSafetensors(await readFile(await downloadFile(`hf://${REPO}/model.safetensors`, { signal }))));
}

/** The path of the model: "image" [1, 3, 224, 224] in, "probs" [1, 1000] out. */
export function resnet18(signal?: AbortSignal): Promise<string> {
  return cached(`${REPO}/resnet18.onnx`, async (target) => writeFile(target, writeModel(await resnet18Graph(signal))));
}

/** The path of a file with ImageNet's 1,000 labels. */
export function imagenetLabels(signal?: AbortSignal): Promise<string> {
  return cachedCopy("microsoft/resnet-50/config.json", signal);
}
