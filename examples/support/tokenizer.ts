import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { downloadFile } from "tenon";
import { readText } from "./text.ts";

async function fileBeside(model: string, name: string): Promise<string> {
  const [repository] = /^hf:\/\/[^/]+\/[^/]+/.exec(model) ?? [];
  if (repository) return downloadFile(`${repository}/${name}`);
  const file = [join(dirname(model), name), join(dirname(model), "..", name)].find(existsSync);
  if (!file) throw new Error(`There is no ${name} beside ${model}, or in the folder above`);
  return file;
}

/** The tokenizer of a model that is named by its path or as hf://…, and its chat template if it has one. */
export async function tokenizerOf(model: string): Promise<{ tokenizer: Tokenizer; chatTemplate: string }> {
  const readJson = async (name: string) => JSON.parse(readText(await fileBeside(model, name)));
  const [vocabulary, config] = [await readJson("tokenizer.json"), await readJson("tokenizer_config.json")];
  return { tokenizer: new Tokenizer(vocabulary, config), chatTemplate: config.chat_template ?? "" };
}
