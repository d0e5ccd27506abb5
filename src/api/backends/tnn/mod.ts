// What Tenon knows of TNN before a model needs it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data
import { onDemand } from "../../../base/on-demand.ts";
import { weightsFormat } from "../../model/format.ts";
import type { BackendDefinition } from "../definition.ts";

export const tnn: BackendDefinition = {
  name: "tnn",
  formats: [
    {
      id: "tnn",
      title: "a TNN model",
      signature: /^(\xef\xbb\xbf)?\s*"1 \d+ 1 (42066247\d\d )?,"/,
      extensions: [".tnnproto"],
      second: { extension: ".tnnmodel", need: "always" },
    },
    weightsFormat(".tnnmodel", /^[\x02\x04]\0\xbc\xfa/),
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
