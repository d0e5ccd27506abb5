import "./api/tensor/with-shim.ts";

export { parseLabels, readLabels } from "./api/labels/labels.ts";
export { type DecodedImage, readImage } from "./api/vision/image.ts";
export { type ClassScore, type Scores, softmax, topK } from "./api/vision/scores.ts";
export { type Detection, nonMaxSuppression, type SuppressionOptions } from "./api/vision/suppression.ts";
export { decodeYoloV5, decodeYoloV8, type YoloOptions, type YoloV5Options } from "./api/vision/yolo.ts";
