// What Tenon knows of ONNX Runtime before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

/** ONNX has no signature, but starts with its IR version and then another of ModelProto's fields. */
function looksLikeOnnx([tag, irVersion, nextTag]: Uint8Array): boolean {
  return (
    tag === 0x08 &&
    irVersion > 0 &&
    irVersion < 0x80 &&
    [0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72].includes(nextTag)
  );
}

const metadata: () => typeof import("./metadata.ts") = onDemand(import.meta.url, () => require("./metadata.ts"));

export const onnx: BackendDefinition = {
  name: "onnx",
  formats: [
    {
      id: "onnx",
      title: "an ONNX model",
      signature: looksLikeOnnx,
      extensions: [".onnx"],
      namesItsFiles: true,
      // ONNX Runtime reports all of it.
      readMetadata: (file) => (file.backend === "onnx" ? undefined : metadata().readOnnxMetadata(file)),
    },
    { id: "ort", title: "an ORT-format model", signature: /^.{4}ORTM/s, extensions: [".ort"] },
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
