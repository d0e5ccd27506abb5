import assert from "node:assert/strict";
import { join } from "node:path";
import { Interpreter, Model, Tensor } from "../../../src/mod.ts";
import { generate } from "../../../src/text.ts";
import { assets } from "../../support/assets.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { float, negate } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";
import { attentionDecoder, checksumDecoder, checksumTokens, WORDS } from "./decoders.ts";

const open = (source, config) => Interpreter.open(source, { state: "auto", threads: 1, ...config });
const tokens = (...args) => Array.fromAsync(generate(...args));
const promptOf = (length) => Array.from({ length }, (_, at) => (at * at + 7 * at + 3) % WORDS);
const PROMPT = promptOf(5);
const WRITTEN = checksumTokens(PROMPT, 12);

async function assertWrites(form, config) {
  await using model = await open(checksumDecoder({ mostTokens: 128, ...form }), config);
  for (const prompt of [300, 1, 128, 129, 256, 5].map(promptOf))
    assert.deepEqual(await tokens(model, prompt, { maxTokens: 6 }), checksumTokens(prompt, 6, form));
}

for (const [name, form, config] of [
  ["int64 ids, a mask and positions", {}],
  ["int32 ids and float16 logits", { dtype: "int32", logitsDtype: "float16" }],
  ["no positions", { hasPositions: false }],
  ["two branches merged", { isMerged: true }],
  ["num_logits_to_keep", { keepsLastRow: true }],
  ["room for one token a run", { length: 1 }],
  ["a process of its own", {}, { implementation: "remote" }],
])
  test(`a decoder with ${name} writes the right tokens, and reads a long prompt in pieces`, () =>
    assertWrites(form, config));

testWith(["openvino"], "a decoder writes the right tokens on OpenVINO", () =>
  assertWrites({}, { backend: "openvino" }),
);

test("the cached branch of an export, in a file of its own, gets one token a run", async () => {
  const name = "decoder_with_past_model.onnx";
  await using model = await open(join(folderWith({ [name]: checksumDecoder({ mostTokens: 1 }) }), name));
  assert.deepEqual(await tokens(model, PROMPT, { maxTokens: 12 }), WRITTEN);
});

testWith(["oldestOnnx"], "an ONNX Runtime before 1.20 gets one token a run once there is a past", async () => {
  await using model = await open(checksumDecoder(), { libraryPath: assets.oldestOnnx });
  const [run, lengths] = [model.run, []];
  model.run = (feeds, options) => {
    lengths.push(feeds.input_ids.shape[1]);
    return run.call(model, feeds, options);
  };
  assert.deepEqual(await tokens(model, promptOf(131), { maxTokens: 1 }), checksumTokens(promptOf(131), 1));
  assert.deepEqual(lengths, [128, 1, 1, 1]);
});

const GENAI_EXPORT = {
  "model.onnx": attentionDecoder({ headSize: "kv_cache_dim" }),
  "genai_config.json": JSON.stringify({ model: { decoder: { head_size: 16 } } }),
};

test("with GroupQueryAttention, the tokens are those of reading the whole text afresh for each", async () => {
  await using model = await open(attentionDecoder());
  await using withOpenAxis = await open(join(folderWith(GENAI_EXPORT), "model.onnx"));
  await using stateless = await Interpreter.open(attentionDecoder());
  const row = (values) => Tensor.from(values, [1, values.length], { dtype: "int64" });
  const empty = Tensor.alloc("float32", [1, 1, 0, 16]);
  for (const prompt of [300, 3, 129].map(promptOf)) {
    const ids = [...prompt];
    while (ids.length < prompt.length + 20) {
      const { logits } = await stateless.run([row(ids), row(ids.map(() => 1)), empty, empty]);
      const last = logits.data.subarray(-WORDS);
      ids.push(last.indexOf(Math.max(...last)));
    }
    const wanted = ids.slice(prompt.length);
    assert.ok(new Set(wanted).size > 2, `the decoder gave ${wanted}`);
    for (const each of [model, withOpenAxis]) assert.deepEqual(await tokens(each, prompt, { maxTokens: 20 }), wanted);
  }
});

test("a cache whose head size is open needs its config, or a declared shape", async () => {
  await using bare = await open(GENAI_EXPORT["model.onnx"]);
  await assert.rejects(tokens(bare, PROMPT), invalid('"past_key_values.0.key"', "head_size"));
  const cache = { shape: [-1, -1, -1, 16] };
  const inputs = { "past_key_values.0.key": cache, "past_key_values.0.value": cache };
  await using declared = await open(new Model(GENAI_EXPORT["model.onnx"], { inputs }));
  await using fixed = await open(attentionDecoder());
  assert.deepEqual(await tokens(declared, PROMPT, { maxTokens: 5 }), await tokens(fixed, PROMPT, { maxTokens: 5 }));
});

test("a stream ends before a stop token or at maxTokens, and a stop token in the prompt ends nothing", async () => {
  await using model = await open(checksumDecoder());
  assert.deepEqual(await tokens(model, PROMPT, { stop: [99, WRITTEN[3]] }), WRITTEN.slice(0, 3));
  assert.deepEqual(await tokens(model, PROMPT, { stop: [PROMPT[0]], maxTokens: 2 }), WRITTEN.slice(0, 2));
  assert.deepEqual(await tokens(model, PROMPT, { maxTokens: 0 }), []);
  const shadowed = Object.defineProperty(Int32Array.from(PROMPT), "length", { value: 1 });
  for (const prompt of [Int32Array.from(PROMPT), shadowed, BigInt64Array.from(PROMPT, BigInt)])
    assert.deepEqual(await tokens(model, prompt, { maxTokens: 12 }), WRITTEN);
});

async function tokensBeside(configs, options, { file = "model.onnx", prompt = PROMPT } = {}) {
  const texts = Object.entries(configs).map(([name, each]) => [name, each.length ? each : JSON.stringify(each)]);
  await using model = await open(join(folderWith({ ...Object.fromEntries(texts), [file]: checksumDecoder() }), file));
  return await tokens(model, prompt, { maxTokens: 12, ...options });
}

test("the stop tokens are by default those of a config beside the model, or above the folder onnx", async () => {
  const endsAt = (at) => ({ eos_token_id: WRITTEN[at] });
  for (const [configs, count, file, options] of [
    [{ "config.json": endsAt(2) }, 2],
    [{ "config.json": endsAt(1), "generation_config.json": { eos_token_id: [99, WRITTEN[3]] } }, 3],
    [{ "config.json": endsAt(1), "generation_config.json": { eos_token_id: null } }, 1],
    [{ "genai_config.json": { model: endsAt(2) } }, 2],
    [{ "config.json": `\ufeff${JSON.stringify(endsAt(2))}\r\n` }, 2],
    [{ "config.json": endsAt(2) }, 2, "onnx/model.onnx"],
    [{ "config.json": endsAt(2) }, 12, "other/model.onnx"],
    [{ "config.json": endsAt(2) }, 12, undefined, { stop: [] }],
  ])
    assert.deepEqual(await tokensBeside(configs, options, { file }), WRITTEN.slice(0, count), JSON.stringify(configs));
});

test("a model that is opened by its folder has the config that is beside its file", async () => {
  for (const file of ["model.onnx", "onnx/model.onnx"]) {
    const config = JSON.stringify({ eos_token_id: WRITTEN[2] });
    await using model = await open(folderWith({ "config.json": config, [file]: checksumDecoder() }));
    assert.deepEqual(await tokens(model, PROMPT, { maxTokens: 12 }), WRITTEN.slice(0, 2));
  }
});

test("a config that cannot be read is an error that names it, unless the stop tokens are given", async () => {
  for (const configs of [
    { "config.json": "{" },
    { "config.json": "null" },
    { "config.json": { eos_token_id: "</s>" } },
    { "config.json/inner": "{}" },
    { "config.json": "{}".padEnd(2 ** 24 + 1) },
  ]) {
    await assert.rejects(tokensBeside(configs), tenonError("INVALID_MODEL", "config.json", "`stop`"));
    assert.deepEqual(await tokensBeside(configs, { stop: [] }), WRITTEN);
  }
  await assert.rejects(tokensBeside({ "config.json": "null" }), tenonError("INVALID_MODEL", "must be an object"));
});

test("a stream ends where the config's context does, and a prompt that fills it is refused", async () => {
  for (const configs of [
    { "config.json": { max_position_embeddings: 9 } },
    { "config.json": { n_positions: 9 } },
    { "genai_config.json": { model: { context_length: 9 } } },
  ]) {
    assert.deepEqual(await tokensBeside(configs), WRITTEN.slice(0, 4));
    const tooLong = tokensBeside(configs, {}, { prompt: promptOf(9) });
    await assert.rejects(tooLong, tenonError("LIMIT_EXCEEDED", "9 tokens", "context of 9"));
  }
});

test("a seed repeats a sampled stream, and each token that is drawn is the one fed back", async () => {
  // After the checksum n, only n and n + 1 have a chance.
  const table = Array.from({ length: WORDS * WORDS }, (_, at) =>
    (at - Math.floor(at / WORDS)) % WORDS < 2 ? 0 : -Infinity,
  );
  await using model = await open(checksumDecoder({ table }));
  const sampled = (seed) => tokens(model, PROMPT, { maxTokens: 40, temperature: 0.8, topK: 5, topP: 0.9, seed });
  const ids = await sampled(7);
  const offsets = ids.map((id, at) => (id - checksumTokens([...PROMPT, ...ids.slice(0, at)], 1)[0] + WORDS) % WORDS);
  assert.deepEqual([...new Set(offsets)].sort(), [0, 1]);
  assert.deepEqual(await sampled(7), ids);
  assert.notDeepEqual(await sampled(8), ids);
});

test("an abort before, between or during runs throws its reason, and the next stream is right", async () => {
  await using model = await open(checksumDecoder({ length: 1 }));
  const reason = new Error("enough");
  const assertAborts = async (promise) => {
    await assert.rejects(promise, (error) => error === reason);
    assert.deepEqual(await tokens(model, PROMPT, { maxTokens: 12 }), WRITTEN);
  };
  await assertAborts(tokens(model, PROMPT, { signal: AbortSignal.abort(reason) }));

  const between = new AbortController();
  const stream = generate(model, PROMPT, { signal: between.signal });
  assert.equal((await stream.next()).value, WRITTEN[0]);
  between.abort(reason);
  await assertAborts(stream.next());

  const during = new AbortController();
  setTimeout(() => during.abort(reason), 30);
  await assertAborts(generate(model, promptOf(200_000), { signal: during.signal }).next());
});

test("each token id is read once", async () => {
  await using model = await open(checksumDecoder());
  const readings = [1n, Symbol("later")];
  const prompt = Object.defineProperty([0], 0, { get: () => readings.shift() });
  assert.deepEqual(await tokens(model, prompt, { maxTokens: 2 }), checksumTokens([1], 2));
});

test("a later stream takes the state over, and the earlier one throws", async () => {
  await using model = await open(checksumDecoder());
  const earlier = generate(model, promptOf(9));
  await earlier.next();
  const [later, resumed] = [generate(model, PROMPT, { maxTokens: 12 }), () => earlier.next()];
  const first = (await later.next()).value;
  await assert.rejects(resumed, tenonError("SUPERSEDED", "later generate"));
  assert.deepEqual([first, ...(await Array.fromAsync(later))], WRITTEN);

  const both = await Promise.allSettled([promptOf(300), PROMPT].map((ids) => tokens(model, ids, { maxTokens: 12 })));
  assert.deepEqual([both[0].reason?.code, both[1].value], ["SUPERSEDED", WRITTEN]);
});

test("a model that is no decoder, has no state, takes other inputs or is closed gets an error that says so", async () => {
  for (const [opening, ...causes] of [
    [() => Interpreter.open(negate(1)), "needs a decoder", 'takes "x" and gives "y"'],
    [() => Interpreter.open(checksumDecoder()), 'state: "auto"'],
    [() => open(checksumDecoder({ moreInputs: { encoder_hidden_states: float(1) } })), 'feed "encoder_hidden_states".'],
  ]) {
    await using model = await opening();
    await assert.rejects(tokens(model, PROMPT), invalid(...causes));
  }
  for (const other of ["model.onnx", Object.create(Interpreter.prototype)])
    await assert.rejects(tokens(other, PROMPT), invalid("takes an Interpreter"));
  const model = await open(checksumDecoder());
  const stream = generate(model, PROMPT);
  await stream.next();
  await model.close();
  await assert.rejects(stream.next(), tenonError("CLOSED"));
});

test("a wrong prompt or option is refused by name", async () => {
  await using model = await open(checksumDecoder());
  for (const [prompt, cause] of [
    ["Once upon a time", "array of token ids"],
    [[], "at least one token"],
    [[1, -1], "promptIds[1]"],
    [[WORDS], "promptIds[0]"],
    [[[1, 2]], "promptIds[0]"],
  ])
    await assert.rejects(tokens(model, prompt, { maxTokens: 1 }), invalid(cause));
  for (const [name, values] of Object.entries({
    maxTokens: [-1, 1.5, Number.NaN, "3"],
    stop: [2, ["</s>"]],
    temperature: [-1, Infinity, Number.NaN],
    topK: [0, 0.5],
    topP: [0, 1.1],
    seed: [-1, 0.5, 2 ** 32],
    signal: [{}],
    max_new_tokens: [1],
  }))
    for (const value of values)
      await assert.rejects(tokens(model, PROMPT, { maxTokens: 1, [name]: value }), invalid(name));
});
