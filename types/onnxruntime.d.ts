// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
/**
 * onnxruntime-node's interface, on Tenon. docs/onnxruntime.md has the differences.
 *
 * @module
 */
import * as ort from "./shared/ort.js";
export * from "./shared/ort.js";
/** The same names, for `import ort from`. */
export default ort;
