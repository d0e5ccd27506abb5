// What Tenon knows of SNPE before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const snpe: BackendDefinition = {
  name: "snpe",
  formats: [],
  alsoReads: ["dlc"],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
