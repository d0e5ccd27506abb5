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
  ],
  alsoReads: ["dlc"],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
