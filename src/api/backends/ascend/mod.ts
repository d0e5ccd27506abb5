// What Tenon knows of AscendCL before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const ascend: BackendDefinition = {
  name: "ascend",
  formats: [{ id: "om", title: "an Ascend model", signature: /^IMOD/, extensions: [".om"] }],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
