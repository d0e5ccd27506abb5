// What Tenon knows of MindSpore Lite before a model needs it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

const code = onDemand<typeof import("./descriptor.ts")>(import.meta.url, () => require("./descriptor.ts"));

export const mindspore: BackendDefinition = {
  name: "mindspore",
  formats: [
    { id: "ms", title: "a MindSpore Lite model", signature: /^.{4}MSL\d/s, extensions: [".ms"] },
    {
      id: "mindir",
      title: "a MindIR model",
      signature: /^\n[\x01-\x10][\d.]+\x12\tMindSpore/,
      extensions: [".mindir"],
      findLooseWeights: (file) => code().looseWeightsBeside(file),
      nameLooseWeights: (file) => code().nameLooseWeights(file),
    },
  ],
  descriptor: () => code().descriptor,
};
