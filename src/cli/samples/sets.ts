// The files that the README and the tutorial open. Each function maps their names to their paths in Tenon's cache or package.
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { packageFolder } from "../../base/places.ts";
import { cached } from "./cached.ts";
import { imagenetLabels, resnet18 } from "./resnet18.ts";
import { selfieSegmenter } from "./selfie.ts";
import { smolLm } from "./smollm.ts";

type Files = Record<string, string>;

/** A model with this config beside it knows its labels. */
function labelsConfig(signal?: AbortSignal): Promise<string> {
  return cached("samples/imagenet-labels.json", async (target) => {
    const { id2label } = JSON.parse(await readFile(await imagenetLabels(signal), "utf8"));
    await writeFile(target, JSON.stringify({ id2label }, null, 2));
  });
}

export async function pictureSamples(signal?: AbortSignal): Promise<Files> {
  return {
    "hopper.jpg": join(packageFolder(), "docs/pictures/hopper.jpg"),
    "resnet18/model.onnx": await resnet18(signal),
    "resnet18/config.json": await labelsConfig(signal),
  };
}

export async function cameraSamples(signal?: AbortSignal): Promise<Files> {
  return { "selfie.tflite": await selfieSegmenter(signal) };
}

export async function chatSamples(signal?: AbortSignal): Promise<Files> {
  const model = await smolLm(signal);
  const configs = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"];
  return {
    "smollm2/model.onnx": model,
    ...Object.fromEntries(configs.map((name) => [`smollm2/${name}`, join(dirname(model), "..", name)])),
  };
}
