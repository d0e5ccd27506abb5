// The work-around for this grows a list that TFLite allocated, so it is run under Wine too.
import { Interpreter } from "../../../../src/mod.ts";
import { assets } from "../../../support/assets.ts";
import { assertNear } from "../../../support/expect.ts";
import { testWith } from "../../../support/test.ts";
import { OP, optionsOf, writeTflite } from "../../../support/tflite-writer.ts";

for (const library of ["tflite", "liteRt23", "liteRt22", "classicTflite"])
  testWith(
    [library],
    `${library}: a depthwise convolution of floats gives every channel its int8 weights' one scale`,
    async () => {
      const [channels, scale] = [64, 0.5];
      const weights = Int8Array.from({ length: channels }, (_, channel) => channel - 20);
      const model = writeTflite({
        tensors: {
          x: { shape: [1, 1, 1, channels] },
          weights: { shape: [1, 1, 1, channels], dtype: "int8", scale, data: weights },
          bias: { shape: [channels], data: new Float32Array(channels) },
          y: { shape: [1, 1, 1, channels] },
        },
        inputs: ["x"],
        outputs: ["y"],
        nodes: [[OP.DEPTHWISE_CONV_2D, ["x", "weights", "bias"], ["y"], optionsOf(2, "biiibii", 1, 1, 1, 1, 0, 1, 1)]],
      });
      await using interpreter = await Interpreter.open(model, { libraryPath: assets[library] });
      const { y } = await interpreter.run([new Float32Array(channels).fill(1)]);
      assertNear(
        y.data,
        Array.from(weights, (weight) => weight * scale),
        0.01,
      );
    },
  );
