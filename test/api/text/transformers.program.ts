// usage: transformers.program.ts MODEL COUNT PROMPTS
// Prints, as JSON, the tokens that transformers.js on onnxruntime-node writes after each prompt.
import { basename, join } from "node:path";
import { importTransformers } from "../../support/onnx-peers.ts";

const [path, count, prompts] = process.argv.slice(2);
const { AutoModelForCausalLM, Tensor } = await importTransformers();
const model = await AutoModelForCausalLM.from_pretrained(join(path, "../.."), {
  model_file_name: basename(path, "_q4.onnx"),
  dtype: "q4",
  session_options: { intraOpNumThreads: 1 },
});

const row = (values) => new Tensor("int64", BigInt64Array.from(values, BigInt), [1, values.length]);
const written = [];
for (const ids of JSON.parse(prompts)) {
  const feeds = { input_ids: row(ids), attention_mask: row(ids.map(() => 1)) };
  const { data } = await model.generate({ ...feeds, max_new_tokens: Number(count), do_sample: false });
  written.push(Array.from(data, Number).slice(ids.length));
}
await model.dispose();
console.log(JSON.stringify(written));
