// What Tenon knows of SNPE before a model needs it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const snpe: BackendDefinition = {
  name: "snpe",
  formats: [
    {
      id: "dlc",
      title: "a DLC model",
      signature: /^PK\x03\x04.{26}(dlc\.metadata|model\.params|model[\x01P])/s,
      // It is a zip archive, whose first entry can be any.
      weakSignature: /^PK\x03\x04/,
      extensions: [".dlc"],
      takesFirstInstalled: true,
    },
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
