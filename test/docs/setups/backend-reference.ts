import { classifier, tfliteModel } from "../stand-ins.ts";

export default {
  files: () => ({ "model.onnx": classifier(["batch", 3, 2, 2]), "model.tflite": tfliteModel() }),
  blocks: { "open(file": { needs: ["tflite"], given: () => ({ file: "model.tflite" }) } },
};
