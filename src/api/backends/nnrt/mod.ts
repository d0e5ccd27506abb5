// What Tenon knows of NNRt before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

const delegate = onDemand<typeof import("./delegate.ts")>(import.meta.url, () => require("./delegate.ts"));

export const nnrt: BackendDefinition = {
  name: "nnrt",
  formats: [{ id: "offline", title: "an NNRt device's offline model", isOpaque: true }],
  delegate: { name: "nnrt", rank: 0, configure: (options) => delegate().configure(options) },
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
