/**
 * onnxruntime-node's interface, on Tenon. docs/onnxruntime.md has the differences.
 *
 * @module
 */
import * as ort from "./api/onnxruntime/mod.ts";

export * from "./api/onnxruntime/mod.ts";
/** The same names, for `import ort from`. */
export default ort;
