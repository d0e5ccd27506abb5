// What Tenon knows of Paddle Lite before a model needs it.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: the patterns are over binary data
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDefinition } from "../definition.ts";

export const paddleLite: BackendDefinition = {
  name: "paddle-lite",
  formats: [
    {
      id: "paddle-lite",
      title: "a Paddle Lite model",
      signature: /^[\x01\x02]\0(v\d[\w.-]+|[\da-f]{7,15})\0/,
      extensions: [".nb"],
    },
  ],
  descriptor: onDemand(import.meta.url, () => require("./descriptor.ts").descriptor),
};
