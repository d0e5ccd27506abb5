// What Tenon knows of LiteRT before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

const attachments: () => typeof import("./attachments.ts") = onDemand(import.meta.url, () =>
  require("./attachments.ts"),
);

export const tflite: BackendDefinition = {
  name: "tflite",
  formats: [
    {
      id: "tflite",
      title: "a TensorFlow Lite model",
      signature: /^.{4}TFL3/s,
      extensions: [".tflite", ".lite"],
      readMetadata: (file) => attachments().readTfliteMetadata(file),
    },
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
