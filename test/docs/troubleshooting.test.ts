// Each message that docs/troubleshooting.md quotes is one that Tenon gives.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { explainNoexec } from "../../src/base/noexec.ts";
import { Interpreter, Tensor } from "../../src/mod.ts";
import { generate } from "../../src/text.ts";
import { Classifier, readImage } from "../../src/vision.ts";
import { checksumDecoder } from "../api/text/decoders.ts";
import { float, node, writeModel } from "../support/models.ts";
import { folderWith, root, runScript, withEmptyCache } from "../support/process.ts";
import { test } from "../support/test.ts";
import { classifier } from "./stand-ins.ts";

const SAFETENSORS_HEADER = '{"weight":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}}';

const folder = folderWith({
  "model.onnx": classifier(),
  "cut.onnx": classifier().subarray(0, 40),
  "pointer.onnx": "version https://git-lfs.github.com/spec/v1\n",
  "model.safetensors": Buffer.concat([
    new Uint8Array(BigUint64Array.of(BigInt(SAFETENSORS_HEADER.length)).buffer),
    Buffer.from(SAFETENSORS_HEADER),
  ]),
});
const [modelPath, tflitePath] = [join(folder, "model.onnx"), join(root, "test/fixtures/branches/model.tflite")];

async function messagesOfCalls() {
  await using model = await Interpreter.open(modelPath);
  await using stateless = await Interpreter.open(checksumDecoder());
  await using adder = await Interpreter.open(
    writeModel({
      inputs: { text: float("length"), positions: float(2) },
      outputs: { y: float(2) },
      nodes: [node("Add", ["text", "positions"], ["y"])],
    }),
  );
  const image = Tensor.alloc("float32", [1, 3, 224, 224]);
  const mistakes = [
    ...["absent.onnx", "cut.onnx", "pointer.onnx", "model.safetensors"].map(
      (name) => () => Interpreter.open(join(folder, name)),
    ),
    () => Classifier.open(model),
    () => readImage(modelPath),
    () => model.run({ input: image }),
    () => model.run({ image: new Uint8Array(image.elementCount) }),
    () => model.run({ image: image.reshape([1, 224, 224, 3]) }),
    () => adder.run({ text: [1, 2, 3], positions: [0, 1] }),
    async () => {
      const pending = model.run({ image });
      try {
        model.runSync({ image });
      } finally {
        await pending;
      }
    },
    () => generate(stateless, [1], { maxTokens: 1 }).next(),
    () => model.close().then(() => model.run({ image })),
  ];
  const messages = [];
  for (const mistake of mistakes) {
    try {
      await mistake();
    } catch ({ message }) {
      messages.push(message);
    }
  }
  return messages;
}

async function messagesOfCommands() {
  const commands = [
    [["info", modelPath], withEmptyCache()],
    [["info", tflitePath], withEmptyCache()],
    [["install", "tflite"], withEmptyCache({ TENON_OFFLINE: "", PATH: folderWith() })],
  ];
  const endings = commands.map(([args, env]) => runScript("src/cli/main.ts", args, { env }));
  return (await Promise.all(endings)).map(({ stderr }) => stderr);
}

/** A machine with a GPU, or a checkout with a prebuilt shim, would not give these. */
const UNCHECKED = /on the gpu|no C compiler/;

test("the troubleshooting page quotes real messages", async () => {
  const page = readFileSync(join(root, "docs/troubleshooting.md"), "utf8");
  const quotes = [...page.matchAll(/^> (.+)/gm)].map(([, quote]) => quote);
  assert.ok(quotes.length > 10);
  const noexec = explainNoexec("/absent/libtenon.so: failed to map segment from shared object");
  const messages = [...(await messagesOfCalls()), ...(await messagesOfCommands()), noexec];
  const patternOf = (quote) => new RegExp(quote.replace(/[.()[\]]/g, "\\$&").replace(/ ?… ?/g, ".*"));
  assert.deepEqual(
    quotes.filter((quote) => !UNCHECKED.test(quote) && !messages.some((message) => patternOf(quote).test(message))),
    [],
  );
});
