import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture } from "../../support/models.ts";
import { encoder } from "../stand-ins.ts";

const NAMES = ["model.onnx", "model.tflite", "model.int8.tflite"];

export default {
  files: () => Object.fromEntries(NAMES.map((name) => [name, readFileSync(fixture(`branches/${name}`))])),
  blocks: {
    "encoder.onnx": { files: () => ({ "encoder.onnx": encoder() }) },
    findDisagreement: { needs: ["tflite"], check: (_, [[message]]) => assert.match(message, /is saved as/) },
  },
};
