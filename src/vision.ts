/**
 * Classifies pictures and finds objects in them, with the steps that go before and after a model.
 *
 * @module
 */
import "./api/tensor/with-shim.ts";

export { parseLabels, readLabels } from "./api/labels/labels.ts";
export { Classifier, type ClassifierOptions, type ClassifyOptions } from "./api/vision/classifier.ts";
export { decodeDetections, decodeYoloV5, decodeYoloV8 } from "./api/vision/decoding/decode.ts";
export type { DecodeOptions, YoloOptions, YoloV5Options } from "./api/vision/decoding/options.ts";
export type { Detection, Keypoint, Mask } from "./api/vision/detection.ts";
export { type DetectOptions, Detector, type DetectorOptions } from "./api/vision/detector.ts";
export { drawDetections } from "./api/vision/draw.ts";
export { type DecodedImage, readImage } from "./api/vision/image.ts";
export type { Frame, Picture } from "./api/vision/picture.ts";
export type { Preset } from "./api/vision/preparation.ts";
export { type ClassScore, type Scores, softmax, topK } from "./api/vision/scores.ts";
export { nonMaxSuppression, type SuppressionOptions } from "./api/vision/suppression.ts";
