// Finds a short text on which the int8 form of all-MiniLM-L6-v2 strays from the float form.
import { Tokenizer } from "@huggingface/tokenizers";
import { Interpreter, type Tensor } from "tenon";
import { findDisagreement } from "tenon/testing";
import { hubFile } from "./support/hub.ts";
import { program } from "./support/program.ts";
import { readText } from "./support/text.ts";

const USAGE = "npm run disagree -- [--tolerance X] [--seed N]";
const REPO = "Xenova/all-MiniLM-L6-v2";

await program(USAGE, ["tolerance", "seed"], async ({ tolerance = "0.3", seed }) => {
  await using int8 = await Interpreter.open(await hubFile(REPO, "onnx/model_quantized.onnx"));
  await using float = await Interpreter.open(await hubFile(REPO, "onnx/model.onnx"));

  const found = await findDisagreement(int8, float, {
    // Real words of the vocabulary, none of them masked.
    inputs: { input_ids: { min: 1996, max: 29611 }, attention_mask: { min: 1 }, token_type_ids: { max: 0 } },
    dimensions: { batch_size: 1, sequence_length: { maxSize: 12 } },
    absolute: Number(tolerance),
    seed: seed === undefined ? undefined : Number(seed),
  });
  if (!found) return console.log(`They agree within ${tolerance} on 100 texts.`);

  const readJson = async (name: string) => JSON.parse(readText(await hubFile(REPO, name)));
  const tokenizer = new Tokenizer(await readJson("tokenizer.json"), await readJson("tokenizer_config.json"));
  const ids = Array.from((found.feeds.input_ids as Tensor<"int64">).data, Number);
  console.log(`${found.message}\nAs text, that is ${JSON.stringify(tokenizer.decode(ids))}`);
});
