// What Tenon knows of MNN before a model needs it.
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

/** MNN's FlatBuffer has no identifier, unlike others'. Its root comes first, and has operators and tensor names. */
function looksLikeMnn(head: Uint8Array): boolean {
  if (head.length < 64 || /^\w{4}$/.test(String.fromCharCode(...head.subarray(4, 8)))) return false;
  const view = new DataView(head.buffer, head.byteOffset, head.length);
  const root = view.getUint32(0, true);
  const layout = root >= 24 && root <= 56 ? root - view.getInt32(root, true) : -1;
  if (layout < 4 || layout + 20 > root || layout + view.getUint16(layout, true) !== root) return false;
  return [3, 7].every((field) => view.getUint16(layout + 4 + 2 * field, true) !== 0);
}

const metadata: () => typeof import("./metadata.ts") = onDemand(import.meta.url, () => require("./metadata.ts"));

export const mnn: BackendDefinition = {
  name: "mnn",
  formats: [
    {
      id: "mnn",
      title: "an MNN model",
      signature: looksLikeMnn,
      extensions: [".mnn"],
      second: { extension: ".weight", need: "rarely", replaces: /$/ },
      readMetadata: (file) => metadata().readMnnMetadata(file),
    },
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
