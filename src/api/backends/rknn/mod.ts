// What Tenon knows of RKNN before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const rknn: BackendDefinition = {
  name: "rknn",
  formats: [{ id: "rknn", title: "an RKNN model", signature: /^RKNN/, extensions: [".rknn"] }],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
