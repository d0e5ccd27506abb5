// usage: tenon-child.ts FOLDER FIRST
// Answers the jobs in FOLDER/jobs.json from that index on, each in a file of its own.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Interpreter, log, TenonError, Tensor } from "../../../src/mod.ts";
import { base64, valuesOf } from "./answers.ts";

const [folder, first] = process.argv.slice(2);

function refusal(error) {
  if (!(error instanceof TenonError)) throw error;
  return { refused: { code: error.code, message: error.message } };
}

/** A converter may have dropped an input, or narrowed it to int32. */
function tensorsFor({ inputs }, feeds) {
  const tensors = new Map();
  for (const { key, ...feed } of feeds) {
    const input = inputs.find(({ index, name, aliases = [] }) => [index, name, ...aliases].includes(key));
    if (!input) continue;
    const tensor = Tensor.from(valuesOf(feed), feed.shape, { dtype: feed.dtype });
    const isNarrowed = input.dtype === "int32" && ["int64", "bool"].includes(feed.dtype);
    tensors.set(key, isNarrowed ? tensor.cast("int32") : tensor);
  }
  return tensors;
}

/** Runs take these in turn. */
const CALLS = [
  (model, feeds) => model.run(feeds),
  (model, feeds) => model.runSync(feeds),
  (model, feeds) => {
    for (const [key, tensor] of feeds) model.setInput(key, tensor);
    model.invokeSync();
    const copyOf = ({ data, shape, dtype }) => Tensor.from(data, shape, { dtype });
    return Object.fromEntries(model.outputs.map(({ name }) => [name, copyOf(model.getOutput(name))]));
  },
];

async function answer({ files, config, runs }) {
  await using model = await Interpreter.open(files[0], config);
  const results = [];
  for (const [index, feeds] of runs.entries()) {
    writeFileSync(join(folder, "stage"), `run ${index}`);
    try {
      results.push({ tensors: await CALLS[index % CALLS.length](model, tensorsFor(model, feeds)) });
    } catch (error) {
      results.push(refusal(error));
    }
  }
  writeFileSync(join(folder, "stage"), "closing");
  // Results are read last, which shows any that a later run wrote over.
  const outputsIn = (tensors) =>
    model.outputs.map(({ name, aliases = [] }) => {
      const { dtype, shape, data } = tensors[name];
      return { names: [name, ...aliases], dtype, shape, data: base64(data) };
    });
  return { runs: results.map((result) => (result.tensors ? { outputs: outputsIn(result.tensors) } : result)) };
}

log.level = "fatal";
for (const [index, job] of JSON.parse(readFileSync(join(folder, "jobs.json"), "utf8")).entries()) {
  if (index < Number(first)) continue;
  writeFileSync(join(folder, "stage"), "loading");
  writeFileSync(join(folder, `${index}.json`), JSON.stringify(await answer(job).catch(refusal)));
}
writeFileSync(join(folder, "stage"), "exiting");
