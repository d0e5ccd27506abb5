import { tfliteModel } from "../stand-ins.ts";

export default { needs: ["tflite"], files: () => ({ "model.tflite": tfliteModel() }) };
