// Runs on one host: one contender reads a prompt, and then writes SmolLM2's next token at each call, greedily and on one thread.
import { basename, join } from "node:path";
import { importTransformers } from "../test/support/onnx-peers.ts";
import { importTenon, peerLibrary } from "./packages.ts";
import { takeTurns } from "./take-turns.ts";

export interface DecodingJob {
  way: "generate" | "peer" | "dropIn";
  path: string;
  prompt: number[];
  /** No more tokens than this are asked for. */
  tokens: number;
}

type NextToken = () => Promise<number>;

const { way, path, prompt, tokens }: DecodingJob = JSON.parse(process.argv[2]);

async function onGenerate(): Promise<NextToken> {
  const [{ Interpreter }, { generate }] = [await importTenon("mod"), await importTenon("text")];
  const model = await Interpreter.open(path, { state: "auto", threads: 1, libraryPath: peerLibrary() });
  const stream = generate(model, prompt, { maxTokens: tokens, stop: [] });
  return async () => {
    const { done, value } = await stream.next();
    if (done) throw new Error("generate ended the text early");
    return value;
  };
}

/** Its `generate` is one call for the whole text, so it is made to wait before each run of the model. */
async function onTransformers(): Promise<NextToken> {
  if (way === "dropIn") await importTenon("onnxruntime-register");
  const { AutoModelForCausalLM, Tensor } = await importTransformers();
  const model = await AutoModelForCausalLM.from_pretrained(join(path, "../.."), {
    model_file_name: basename(path, "_q4.onnx"),
    dtype: "q4",
    session_options: { intraOpNumThreads: 1, ...(way === "dropIn" && { tenon: { libraryPath: peerLibrary() } }) },
  });

  let latest = 0;
  let waiting = Promise.withResolvers<() => void>();
  const forward = model.forward.bind(model);
  model.forward = async (inputs: unknown) => {
    await new Promise<void>((resume) => waiting.resolve(resume));
    return forward(inputs);
  };
  const row = (values: number[]) => new Tensor("int64", BigInt64Array.from(values, BigInt), [1, values.length]);
  const writing: Promise<unknown> = model.generate({
    input_ids: row(prompt),
    attention_mask: row(prompt.map(() => 1)),
    max_new_tokens: tokens + 1,
    do_sample: false,
    streamer: { put: ([[id]]: bigint[][]) => (latest = Number(id)), end() {} },
  });
  writing.then(
    () => waiting.reject(new Error("transformers.js ended the text early")),
    (error) => waiting.reject(error),
  );
  return async () => {
    const resume = await waiting.promise;
    waiting = Promise.withResolvers();
    resume();
    await waiting.promise;
    return latest;
  };
}

const next = await (way === "generate" ? onGenerate() : onTransformers());
const written = [await next()];
await takeTurns({ call: async () => written.push(await next()), answer: () => written });
