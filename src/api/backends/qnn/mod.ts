// What Tenon knows of QNN before a model needs it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const qnn: BackendDefinition = {
  name: "qnn",
  formats: [
    {
      id: "binary",
      title: "a QNN context binary",
      signature: /^\0{3}[\x01-\x04]\0{3}[\0-\x08]\0{7}\x01/,
      foundInFolderBy: "content",
    },
    { id: "library", title: "a native library", signature: /^\x7fELF/, extensions: [".so"], foundInFolderBy: "never" },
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
