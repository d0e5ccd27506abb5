// Runs transformers.js on one side, and writes what it gives to a file.
import { writeFileSync } from "node:fs";
import { importTransformers, requirePeer, seen } from "../../support/onnx-peers.ts";
import { folderWith } from "../../support/process.ts";
import { decoderFiles } from "./decoder.ts";

const [side, report] = process.argv.slice(2);
if (side === "tenon") await import("tenon/onnxruntime/register");
const { AutoModelForCausalLM, pipeline, Tensor } = await importTransformers();

const SENTENCES = ["A tenon fits a mortise.", "Two pieces of wood are joined without a nail, and they stay joined."];
const session_options = { intraOpNumThreads: 1 };
const results = {};
const backends = [];
let ticksInRuns = 0;

/** Counts the times that a timer fires between the start of a run and its end. */
function watch(session) {
  const run = session.run;
  backends.push(session.placement?.backend);
  session.run = (feeds) => {
    const timer = setInterval(() => ticksInRuns++, 1);
    return run.call(session, feeds).finally(() => clearInterval(timer));
  };
}

for (const dtype of ["fp32", "q8"]) {
  const extract = await pipeline("feature-extraction", "Xenova/all-MiniLM-L6-v2", { dtype, session_options });
  watch(extract.model.sessions.model);
  const vectors = await extract([...SENTENCES, SENTENCES[1].repeat(6)], { pooling: "mean", normalize: true });
  results[dtype] = seen(vectors);
  await extract.dispose();
}

const decoder = await AutoModelForCausalLM.from_pretrained(folderWith(decoderFiles()), { dtype: "fp16" });
const { sequences, past_key_values } = await decoder.generate({
  input_ids: new Tensor("int64", [3n, 1n, 4n], [1, 3]),
  attention_mask: new Tensor("int64", [1n, 1n, 1n], [1, 3]),
  max_new_tokens: 12,
  repetition_penalty: 4,
  return_dict_in_generate: true,
});
results.tokens = Array.from(sequences.data, Number);
results.cache = seen(past_key_values["past_key_values.0.key"]);
// Operators such as this one are models of transformers.js's own.
results.topk = (await (await importTransformers()).topk(new Tensor("float32", [1, 9, 4], [3]), 2)).map(seen);

const hasPeerLoaded = Object.keys(requirePeer.cache).some((file) => file.includes("onnxruntime-node/dist"));
writeFileSync(report, JSON.stringify({ results, backends, ticksInRuns, hasPeerLoaded }));
