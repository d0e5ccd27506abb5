import { Aipp, Interpreter } from "../../../src/mod.ts";
import { classifier, greyNv12 } from "../stand-ins.ts";

const [width, height] = [4, 2];

export default {
  blocks: {
    AIImageBuffer: {
      given: async () => ({
        width,
        height,
        buffer: greyNv12(width, height),
        aipp: new Aipp({ format: "NV12", width, height, csc: { to: "RGB" } }),
        model: await Interpreter.open(classifier([1, 3, height, width])),
      }),
    },
  },
};
