// Frames, alone and fused with a run, and tenon/vision. Other tests have their arithmetic, so the cases are simple.
import assert from "node:assert/strict";
import { join } from "node:path";
import { float } from "../../../support/models.ts";
import { constantOutputs, meanColour } from "../../../support/picture-models.ts";
import { folderWith } from "../../../support/process.ts";
import { answersOf, assertAnswers, SHAPES, valuesOf } from "../nets.ts";
import { api } from "../surface.ts";
import { pick, plainValues } from "../twists.ts";
import { assertValues } from "../world.ts";

const { Aipp, Tensor } = api.tenon;
const { vision } = api;
const CLASSIFIER = meanColour(float(1, 3, 2, 2), [2, 3]);
const DETECTOR = constantOutputs(float(1, 3, 8, 8), { rows: { shape: [1, 1, 6], data: [1, 1, 6, 6, 0.5, 1] } });
const MEAN = 64;
const LABELS = "cat\ndog\n";
const labelsFile = join(folderWith({ "labels.txt": LABELS }), "labels.txt");
const CONFIG = "aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 2 src_image_size_h: 2 }";
/** One pixel, whose red, green and blue are 3, 2 and 1. */
const BMP = "Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAQIDAA==";

/** RGB frames in some form, and the tensor that they make. The mean leaves most levels within an int8 input. */
function framesOf(shape, choice) {
  const [count, , height, width] = shape;
  const [bytes, pixels] = [valuesOf(shape, choice).map((value) => value + MEAN - 1), height * width];
  const values = bytes.map((_, at) => {
    const [image, channel] = [Math.floor(at / pixels / 3), Math.floor(at / pixels) % 3];
    return bytes[(image * pixels + (at % pixels)) * 3 + channel] - MEAN;
  });
  const each = Array.from({ length: count }, (_, at) =>
    Uint8Array.from(bytes.slice(at * pixels * 3, (at + 1) * pixels * 3)),
  );
  const frames = pick(count > 1 ? [each] : [each, each[0], each[0].buffer], choice);
  return { frames, options: { format: "RGB", width, height, mean: [MEAN, MEAN, MEAN] }, shape, values };
}

/** A Tensor over an array that the step may have twisted. */
const wrapping =
  (decode, shape) =>
  (array, ...rest) =>
    decode(Tensor.wrap(array, shape), ...rest);

export const imageActions = {
  applyAipp(step, { a, b, c }) {
    const { frames, options, ...model } = framesOf(pick(SHAPES, a), b);
    const matrix = [256, 0, 0, 0, 256, 0, 0, 0, 256];
    const aipp = step.call((...args) => new Aipp(...args), [{ ...options, csc: { matrix } }]);
    const into = c % 2 ? Tensor.alloc("float32", model.shape) : undefined;
    if (aipp)
      step.call((...args) => aipp.apply(...args), [frames, { into, layout: "NCHW" }], {
        check: (tensor) => step.world.keep(tensor, model),
      });
  },

  deriveAipp(step, { a }) {
    const aipp = new Aipp({ format: "RGB", width: 2, height: 2 });
    const bytes = new TextEncoder().encode(CONFIG);
    const [derive, args] = pick(
      [
        [(...args) => Aipp.parse(...args), [bytes, { strict: true }]],
        [(...args) => Aipp.parseAll(...args)[0], [CONFIG]],
        [(...args) => Aipp.fromBlock(...args), [aipp.toBlock()]],
        [(...args) => new Aipp({ format: "RGB", width: 8, height: 2 }).with(...args), [{ width: 2 }]],
        [(...args) => new Aipp({ format: "RGB" }).fittedTo(...args), [{ shape: SHAPES[0] }]],
      ],
      a,
    );
    step.call(derive, args, { check: ({ options }) => assertValues([options.width, options.height], [2, 2]) });
    const box = plainValues({ x: 1, y: 0, width: 5, height: 1 });
    step.call((...args) => aipp.toSource(...args), [box], {
      check: (found) => assert.deepEqual(found, { ...box, width: 1 }),
    });
    const mask = { x: 1, y: 0, width: 2, height: 1, data: pick([Uint8Array, Float32Array], a).of(1, 1) };
    const detection = { x: 1, y: 0, width: 1, height: 1, angle: 0.5, keypoints: [{ x: 3, y: 1 }], mask };
    step.call((...args) => aipp.toSource(...args), [detection], {
      check: ({ keypoints, mask }) => assertValues([keypoints[0].x, ...mask.data], [3, 1]),
    });
    step.call((crop) => aipp.with({ crop }), [detection], {
      check: ({ options }) => assert.equal(options.crop.angle, 0.5),
    });
  },

  runFrames: Object.assign(
    (step, { a, b, c }, subject) => {
      const { real, net, closed, isLoaded } = subject;
      const { frames, options, ...input } = framesOf(net.shape ?? pick(SHAPES, a), b);
      const other = { shape: input.shape, values: valuesOf(input.shape, c) };
      const [first, ...others] = net.inputs;
      const feeds = Object.fromEntries([
        [first, frames],
        ...others.map((name) => [name, Tensor.from(other.values, input.shape)]),
      ]);
      const args = [feeds, { aipp: [new Aipp({ ...options, input: first })] }];
      const prediction = {
        refuses: [closed ? "CLOSED" : !isLoaded && "INVALID_STATE"],
        may: [c % 2 && subject.runs + subject.invokes > 0 && "BUSY"],
        check: (results) => assertAnswers(results, answersOf(net, [input, other])),
      };
      if (c % 2) return void step.call((...args) => real.runSync(...args), args, prediction);
      subject.runs++;
      step.start((...args) => real.run(...args), args, prediction).then(() => subject.runs--);
      for (const frame of [frames].flat()) if (frame.byteLength) new Uint8Array(frame.buffer ?? frame).fill(99);
    },
    { subject: () => "interpreter 1" },
  ),

  score(step, { a, b }) {
    const logits = [0, Number.NEGATIVE_INFINITY, 0, Number.NEGATIVE_INFINITY];
    const forms = [
      plainValues(logits),
      Float32Array.from(logits),
      Float64Array.from(logits),
      Tensor.from(logits, [1, 4]),
    ];
    const soft = (result) => assertValues(result.data ?? result, [0.5, 0, 0.5, 0]);
    if (b % 2) step.call((...args) => vision.softmax(...args), [pick(forms, a)], { check: soft });
    else step.call(wrapping(vision.softmax, [1, 4]), [forms[1]], { check: soft });
    const scores = pick(
      [plainValues([1, 7, 3]), BigInt64Array.of(1n, 7n, 3n), Int8Array.of(1, 7, 3), Tensor.from([1, 7, 3], [3])],
      a,
    );
    step.call((...args) => vision.topK(...args), [scores, 2, { item: 0 }], {
      check: (best) => assertValues(best.flatMap(Object.values), [1, 7, 2, 3]),
    });
  },

  detect(step, { a }) {
    const box = { x: 1, y: 1, width: 2, height: 2, score: 0.5, classIndex: 0 };
    // Suppression gives back the caller's own boxes, whose getters may be anything.
    const check = (boxes) => (a % 6 === 0 ? assert.equal(boxes.length, 1) : assert.deepEqual(boxes, [box]));
    const options = { classCount: 1, maxDetections: 9 };
    const table = Tensor.from([2, 2, 2, 2, 0.5, 1], [1, 1, 6]);
    const [detect, args] = pick(
      [
        [(...args) => vision.nonMaxSuppression(...args), [[plainValues({ ...box, score: 0.25 }), plainValues(box)]]],
        [(...args) => vision.decodeYoloV5(...args), [pick([table, [table], { table }], a >> 2), options]],
        [(...args) => vision.decodeYoloV8(...args), [Tensor.from([2, 2, 2, 2, 0.5], [1, 5, 1]), options]],
        [wrapping(vision.decodeYoloV8, [1, 5, 1]), [Float32Array.of(2, 2, 2, 2, 0.5), options]],
        [
          (...args) => vision.decodeDetections(...args),
          [Tensor.from([1, 1, 3, 3, 0.5, 0], [1, 1, 6]), { minScore: 0.5 }],
        ],
        [wrapping(vision.decodeDetections, [1, 1, 6]), [Float32Array.of(1, 1, 3, 3, 0.5, 0), { item: 0 }]],
      ],
      a,
    );
    step.call(detect, args, { check });
  },

  async viewPicture(step, { a, b }) {
    const frame = { data: Uint8Array.of(1, 9, 2), format: "RGB", width: 1, height: 1 };
    const [open, model] = pick(
      [
        [(...args) => vision.Classifier.open(...args), CLASSIFIER],
        [(...args) => vision.Detector.open(...args), DETECTOR],
      ],
      a,
    );
    const viewer = await step.start(open, [Uint8Array.from(model), { preset: "pixels", labels: ["a", "b", "c"] }]);
    if (!viewer) return;
    const view = (...args) => (a % 2 ? viewer.detect(...args) : viewer.classify(...args));
    await step.start(view, [frame, { timeout: 60_000 }], { check: ([best]) => assert.equal(best.classIndex, 1) });
    await (b % 2 ? viewer.close() : viewer[Symbol.asyncDispose]());
    const box = plainValues({ x: 0, y: 0, width: 1, height: 1, score: 1, classIndex: 0 });
    await step.start((...args) => vision.drawDetections(...args), [{ ...frame, data: Uint8Array.of(1, 9, 2) }, [box]], {
      check: (png) => assertValues(png.subarray(1, 4), Buffer.from("PNG")),
    });
  },

  async readFiles(step, { a }) {
    const check = (labels) => assertValues(labels, ["cat", "dog"]);
    if (a % 3 === 0) step.call((...args) => vision.parseLabels(...args), [new TextEncoder().encode(LABELS)], { check });
    else if (a % 3 === 1)
      step.call(
        (...args) => vision.readLabels(...args),
        [pick([labelsFile, new URL(`file://${labelsFile}`)], a >> 2)],
        { check },
      );
    else
      await step.start((...args) => vision.readImage(...args), [Uint8Array.from(Buffer.from(BMP, "base64"))], {
        check: ({ data }) => assertValues(data, [3, 2, 1]),
      });
  },
};
