// What Tenon knows of OpenVINO before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

const metadata: () => typeof import("./metadata.ts") = onDemand(import.meta.url, () => require("./metadata.ts"));

export const openvino: BackendDefinition = {
  name: "openvino",
  formats: [
    {
      id: "ir",
      title: "an OpenVINO model",
      signature: /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<net\s/,
      extensions: [".xml"],
      second: { extension: ".bin", need: "usually" },
      // Much XML is no model.
      foundInFolderBy: "both",
      readMetadata: (file) => metadata().readIrMetadata(file),
    },
  ],
  alsoReads: ["onnx", "tflite", "paddle"],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
