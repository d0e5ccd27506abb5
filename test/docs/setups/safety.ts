import { classifier } from "../stand-ins.ts";

export default { files: () => ({ "model.onnx": classifier() }) };
