// What Tenon knows of ncnn before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const ncnn: BackendDefinition = {
  name: "ncnn",
  formats: [
    {
      id: "ncnn",
      title: "an ncnn model",
      signature: /^((\xef\xbb\xbf)?\s*7767517\s|\xdd\x85\x76\0)/,
      extensions: [".param"],
      // The binary form of net.param is net.param.bin. It has the same weights, but no names for its tensors.
      second: { extension: ".bin", need: "usually", replaces: /\.param\.bin$|\.[^.]*$/i },
      foundInFolderBy: "content",
      twinOf: (file) => `${file}.bin`,
    },
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
