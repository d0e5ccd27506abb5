/**
 * Import this first, and libraries that require onnxruntime-node, such as transformers.js, get `tenon/onnxruntime`.
 *
 * @module
 */
import { substitute } from "./api/onnxruntime/substitute.ts";
import ort from "./onnxruntime.ts";

substitute({ ...ort });
