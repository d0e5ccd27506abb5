import assert from "node:assert/strict";
import { Readable, Writable } from "node:stream";
import sharp from "sharp";
import { cameraSamples, chatSamples, pictureSamples } from "../../../src/cli/samples/sets.ts";
import { Aipp } from "../../../src/mod.ts";
import { readImage } from "../../../src/vision.ts";
import { listenWith, openHandler } from "../../support/servers.ts";
import { filesOf, pictureFiles } from "../samples.ts";

const [WIDTH, HEIGHT] = [640, 480];
const WHITE = 235;

const photograph = async () => sharp((await pictureSamples())["hopper.jpg"]);

/** As the page's ffmpeg command makes it. */
async function cameraFrame() {
  const cropped = (await photograph()).resize(WIDTH, HEIGHT, { position: "top" });
  const { data, ...frame } = await readImage(await cropped.png().toBuffer());
  return new Aipp({ ...frame, csc: { to: "NV12" } }).apply(data, { dtype: "uint8" }).data;
}

/** Stands for stdin and stdout. `written` has what the example wrote. */
function terminalWith(input) {
  const written = [];
  const stdout = new Writable({
    write(chunk, _, done) {
      written.push(chunk);
      done();
    },
  });
  return { written, terminal: { stdin: Readable.from([Buffer.from(input)]), stdout } };
}

const ON_TERMINAL = { "process.stdin": "terminal.stdin", "process.stdout": "terminal.stdout" };

export default {
  blocks: {
    "Classifier.open": {
      needs: ["resnet", "labels"],
      files: pictureFiles,
      check: (_, printed) =>
        assert.deepEqual(
          printed.map((words) => words.join(" ")),
          ["0.34 suit, suit of clothes", "0.23 military uniform", "0.08 bulletproof vest"],
        ),
    },
    splitFrames: {
      needs: ["tflite", "selfie", "resnet", "labels"],
      files: async () => filesOf(await cameraSamples()),
      async given() {
        const original = await cameraFrame();
        return { original, ...terminalWith(Buffer.concat([original, original])) };
      },
      replace: () => ON_TERMINAL,
      check({ original, written }) {
        assert.deepEqual(
          written.map(({ length }) => length),
          [original.length, original.length],
        );
        const [flag, wall, face] = [200 * WIDTH + 50, 200 * WIDTH + 600, 280 * WIDTH + 330];
        assert.ok([flag, wall, face].every((pixel) => original[pixel] !== WHITE));
        assert.deepEqual(
          [flag, wall, face].map((pixel) => written[1][pixel]),
          [WHITE, WHITE, original[face]],
        );
      },
    },
    Tokenizer: {
      needs: ["smolLm"],
      given: () => terminalWith("What is the capital of France?\n"),
      async replace() {
        const files = Object.entries(await chatSamples());
        const paths = files.map(([name, path]) => [`"samples/${name}"`, JSON.stringify(path)]);
        return { ...ON_TERMINAL, ...Object.fromEntries(paths) };
      },
      check: ({ written }) => assert.match(written.join(""), /^The capital of France is Paris\./),
    },
    "tenon/client": {
      needs: ["resnet", "labels"],
      files: pictureFiles,
      async given() {
        const served = await openHandler({ resnet: { path: "samples/resnet18/model.onnx" } });
        const server = await listenWith(served.handler.fetch);
        return { served, server: { url: server.url, [Symbol.asyncDispose]: async () => server[Symbol.dispose]() } };
      },
      replace: ({ server }) => ({ "http://localhost:8000": server.url }),
      async check({ classify }) {
        const post = (body) => classify(new Request("http://localhost", { method: "POST", body }));
        const pixels = await (await photograph()).resize(224, 224, { fit: "fill" }).raw().toBuffer();
        assert.match((await (await post(pixels)).json()).label, /^(military uniform|suit)/);
        assert.equal((await post("too few")).status, 400);
      },
    },
    "fast-check": {
      needs: ["resnet", "labels"],
      files: pictureFiles,
      // Bun has node:test only under its test runner.
      given: () => ({ test: (_name, _options, body) => body() }),
      replace: () => ({
        'import { test } from "node:test";': "",
        'test("': 'await test("',
        "numRuns: 20": "numRuns: 3, seed: 1",
      }),
    },
  },
};
