// SmolLM2's time for a token: `generate` beside transformers.js and onnxruntime-genai, and transformers.js on the drop-in.
import { mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import type { Host } from "../scripts/hosts.ts";
import { fetchAsset } from "../test/support/fetch-assets.ts";
import { type Costs, timeApart } from "./apart.ts";
import type { DecodingJob } from "./measure-decoding.ts";
import { chosen, pythonWith, report, roundsOr, scratch } from "./report.ts";
import { type Goal, judge, reportCosts, reportRate, setCell, setCosts, titleOf } from "./tables.ts";

const [WARM_UPS, ROUNDS, TOKENS_IN_TURN] = [3, 24, 2];
/** For each length of prompt, these are the least rates over that of transformers.js on onnxruntime-node. */
const LENGTHS: Record<string, { generate: number; dropIn?: number }> = {
  32: { generate: 1.1, dropIn: 1 },
  1024: { generate: 2, dropIn: 1.5 },
  4000: { generate: 3 },
};
/** Reading this prompt takes minutes, so only the first host does, unless the command line names the length. */
const LONGEST = "4000";
const GENAI = ["onnxruntime-genai==0.18.0", "onnxruntime==1.31.1"];
const GENAI_GOAL: Goal = { work: "`generate`, over onnxruntime-genai", bound: 0.95 };
const MEMORY_GOAL: Goal = { work: "transformers.js on the drop-in, peak memory", bound: 1, isCeiling: true };

export const DECODING_WORDS: string[] = Object.keys(LENGTHS);

const readBeside = (path: string, name: string) => JSON.parse(readFileSync(join(path, "../..", name), "utf8"));

/** A numbered list, which the model continues without end. Each token is then far likelier than the next best. */
function promptOf(path: string, length: number): number[] {
  const tokenizer = new Tokenizer(readBeside(path, "tokenizer.json"), readBeside(path, "tokenizer_config.json"));
  const lines = Array.from({ length }, (_, at) => `Plank ${at + 1} is oak.\n`);
  return tokenizer.encode(lines.join("")).ids.slice(0, length);
}

/** Makes the folder that onnxruntime-genai opens: the same file, with one buffer for past and present. */
function genaiFolder(path: string): string {
  const config = readBeside(path, "config.json");
  const { hidden_size, num_attention_heads, num_key_value_heads, num_hidden_layers } = config;
  const { bos_token_id, eos_token_id, pad_token_id, vocab_size, max_position_embeddings: context_length } = config;
  const decoder = {
    filename: "model.onnx",
    session_options: { intra_op_num_threads: 1, provider_options: [] },
    head_size: hidden_size / num_attention_heads,
    hidden_size,
    num_attention_heads,
    num_key_value_heads,
    num_hidden_layers,
    inputs: { past_key_names: "past_key_values.%d.key", past_value_names: "past_key_values.%d.value" },
    outputs: { present_key_names: "present.%d.key", present_value_names: "present.%d.value" },
  };
  const model = { type: "llama", bos_token_id, eos_token_id, pad_token_id, vocab_size, context_length, decoder };
  const folder = mkdtempSync(join(scratch, "genai-"));
  symlinkSync(path, join(folder, decoder.filename));
  writeFileSync(
    join(folder, "genai_config.json"),
    JSON.stringify({ model, search: { past_present_share_buffer: true } }),
  );
  return folder;
}

async function race(host: Host, path: string, length: string): Promise<void> {
  const [bounds, rounds, hostTitle] = [LENGTHS[length], roundsOr(ROUNDS), titleOf(host.name)];
  const context = `${Number(length).toLocaleString("en")} tokens`;
  console.log(`  SmolLM2: a token after ${context}`);
  const [prompt, tokens] = [promptOf(path, Number(length)), 1 + (WARM_UPS + rounds) * TOKENS_IN_TURN];
  const job = (way: DecodingJob["way"]) => JSON.stringify({ way, path, prompt, tokens } satisfies DecodingJob);
  const command = (way: DecodingJob["way"]) => [...host.run, "bench/measure-decoding.ts", job(way)];
  const commands = {
    peer: command("peer"),
    genai: [pythonWith("python-genai", GENAI), "bench/genai.py", genaiFolder(path), job("peer")],
    generate: command("generate"),
    ...(bounds.dropIn && { dropIn: command("dropIn") }),
  };
  const costs = await timeApart(commands, { warmUps: WARM_UPS, rounds, callsFor: () => TOKENS_IN_TURN });
  const { peer, genai, generate, dropIn } = costs;

  function compare(work: string, row: string, own: Costs, other: Costs, goal: Goal): void {
    const isRight = own.answer.length === tokens && own.answer.join() === other.answer.join();
    const { cell } = reportRate(`  ${work}`, { own, peer: other, isRight }, goal, host.name);
    if (!isRight) console.log(`      ${own.answer.join(" ")}\n      ${other.answer.join(" ")}`);
    setCell("Decoding", "Work", row, hostTitle, cell);
  }

  reportCosts("  transformers.js", peer);
  reportCosts("  onnxruntime-genai", genai);
  const overPeer = { work: `\`generate\` at ${context}, over transformers.js`, bound: bounds.generate };
  compare("generate", overPeer.work, generate, peer, overPeer);
  compare("generate, over genai", `\`generate\` at ${context}, over onnxruntime-genai`, generate, genai, GENAI_GOAL);
  if (bounds.dropIn) {
    const overItself = { work: `transformers.js on the drop-in at ${context}`, bound: bounds.dropIn };
    compare("drop-in", overItself.work, dropIn, peer, overItself);
    const memory = dropIn.peak / peer.peak;
    report("  drop-in, peak memory", `${memory.toFixed(2)}× the peer's`, judge(MEMORY_GOAL, host.name, memory));
  }
  const names = "transformers.js / genai / `generate` / drop-in";
  setCosts("Costs: decoding", names, `${context}, ${hostTitle}`, Object.values(costs));
}

let isFirstHost = true;

export async function decoding(host: Host): Promise<void> {
  const path = await fetchAsset("smolLm");
  await fetchAsset("onnxPeers");
  for (const length of chosen(DECODING_WORDS)) {
    if (length !== LONGEST || isFirstHost || process.argv.includes(LONGEST)) await race(host, path, length);
    else report(`SmolLM2, ${LONGEST} tokens`, `SKIPPED: add the word ${LONGEST} to measure it on every host`);
  }
  isFirstHost = false;
}
