// Finds a short text on which the int8 form of all-MiniLM-L6-v2 strays from the float form.
import { Interpreter, type Tensor } from "tenon";
import { findDisagreement } from "tenon/testing";
import { program } from "./support/program.ts";
import { tokenizerOf } from "./support/tokenizer.ts";

const USAGE = "npm run disagree -- [--tolerance X] [--seed N]";
const MODELS = "hf://Xenova/all-MiniLM-L6-v2/onnx";

await program(USAGE, ["tolerance", "seed"], async ({ tolerance = "0.3", seed }) => {
  await using int8 = await Interpreter.open(`${MODELS}/model_quantized.onnx`);
  await using float = await Interpreter.open(`${MODELS}/model.onnx`);

  const found = await findDisagreement(int8, float, {
    // Real words of the vocabulary, none of them masked.
    inputs: { input_ids: { min: 1996, max: 29611 }, attention_mask: { min: 1 }, token_type_ids: { max: 0 } },
    dimensions: { batch_size: 1, sequence_length: { maxSize: 12 } },
    absolute: Number(tolerance),
    seed: seed === undefined ? undefined : Number(seed),
  });
  if (!found) return console.log(`They agree within ${tolerance} on 100 texts.`);

  const { tokenizer } = await tokenizerOf(`${MODELS}/model.onnx`);
  const ids = Array.from((found.feeds.input_ids as Tensor<"int64">).data, Number);
  console.log(`${found.message}\nAs text, that is ${JSON.stringify(tokenizer.decode(ids))}`);
});
