import { sums } from "../stand-ins.ts";

export default { files: () => ({ "sums.onnx": sums() }) };
