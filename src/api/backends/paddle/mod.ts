// What Tenon knows of Paddle Inference before a model needs it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data
import { onDemand } from "../../../base/on-demand.ts";
import { type SecondFile, weightsFormat } from "../../model/format.ts";
import type { BackendDefinition } from "../definition.ts";

const WEIGHTS: SecondFile = {
  extension: ".pdiparams",
  need: "usually",
  renamed: { __model__: "__params__", model: "params" },
};

const code = onDemand<typeof import("./descriptor.ts")>(import.meta.url, () => require("./descriptor.ts"));

export const paddle: BackendDefinition = {
  name: "paddle",
  formats: [
    {
      id: "paddle",
      title: "a Paddle model",
      signature: /^\n[\x80-\xff]{0,4}[\0-\x7f]\x08\0\x10(\xff{9}\x01|\0)/,
      extensions: [".pdmodel"],
      second: WEIGHTS,
      findLooseWeights: (file) => code().looseWeightsBeside(file, false),
      nameLooseWeights: (file) => code().nameLooseWeights(file, false),
      foundInFolderBy: "content",
    },
    {
      id: "paddle-json",
      title: "a Paddle 3 model",
      signature: /^(\xef\xbb\xbf)?\s*\{\s*"base_code"\s*:\s*\{\s*"magic"\s*:\s*"pir"/,
      second: WEIGHTS,
      findLooseWeights: (file) => code().looseWeightsBeside(file, true),
      nameLooseWeights: (file) => code().nameLooseWeights(file, true),
      foundInFolderBy: "content",
      // Paddle 3 prefers the JSON of a graph that is saved both ways.
      twinOf: (file) => file.replace(/(\.json)?$/, ".pdmodel"),
    },
    weightsFormat(WEIGHTS.extension),
  ],
  descriptor: () => code().descriptor,
};
