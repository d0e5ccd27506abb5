// The one file that names the built-in backends. "tenon" exports every type that it exports.

import type { AscendOptions } from "./ascend/descriptor.ts";
import type { OmHeader } from "./ascend/header.ts";
import { ascend } from "./ascend/mod.ts";
import type { BackendDefinition } from "./definition.ts";
import type { MindSporeOptions } from "./mindspore/descriptor.ts";
import { mindspore } from "./mindspore/mod.ts";
import type { MnnOptions } from "./mnn/descriptor.ts";
import { mnn } from "./mnn/mod.ts";
import type { NcnnOptions } from "./ncnn/descriptor.ts";
import { ncnn } from "./ncnn/mod.ts";
import type { NnrtOptions } from "./nnrt/descriptor.ts";
import { nnrt } from "./nnrt/mod.ts";
import { onnx } from "./onnx/mod.ts";
import type { OnnxOptions } from "./onnx/options.ts";
import type { OpenVinoOptions } from "./openvino/descriptor.ts";
import { openvino } from "./openvino/mod.ts";
import type { PaddleOptions } from "./paddle/descriptor.ts";
import { paddle } from "./paddle/mod.ts";
import type { PaddleLiteOptions } from "./paddle-lite/descriptor.ts";
import { paddleLite } from "./paddle-lite/mod.ts";
import { qnn } from "./qnn/mod.ts";
import type { QnnOptions } from "./qnn/options.ts";
import type { RknnOptions } from "./rknn/descriptor.ts";
import { rknn } from "./rknn/mod.ts";
import type { SnpeOptions } from "./snpe/descriptor.ts";
import { snpe } from "./snpe/mod.ts";
import type { TfliteOptions } from "./tflite/descriptor.ts";
import { tflite } from "./tflite/mod.ts";
import type { TnnOptions } from "./tnn/descriptor.ts";
import { tnn } from "./tnn/mod.ts";

/** Where the signatures of two formats match a file, the earlier wins. */
const BUILT_IN: readonly BackendDefinition[] = [
  onnx,
  tflite,
  ncnn,
  mnn,
  tnn,
  paddle,
  paddleLite,
  mindspore,
  openvino,
  qnn,
  snpe,
  rknn,
  ascend,
  nnrt,
];
export default BUILT_IN;

interface BuiltInOptions {
  onnx?: OnnxOptions;
  tflite?: TfliteOptions;
  ncnn?: NcnnOptions;
  mnn?: MnnOptions;
  tnn?: TnnOptions;
  paddle?: PaddleOptions;
  "paddle-lite"?: PaddleLiteOptions;
  mindspore?: MindSporeOptions;
  openvino?: OpenVinoOptions;
  qnn?: QnnOptions;
  snpe?: SnpeOptions;
  rknn?: RknnOptions;
  ascend?: AscendOptions;
  nnrt?: NnrtOptions;
}

/**
 * A config has each backend's own options under that backend's name. They apply only when it runs the model, and an
 * unknown key is an error. A backend of your own adds its entry by declaration merging.
 */
export interface BackendOptions extends BuiltInOptions {}

/** The name of a built-in backend. `tenon backends` says which of them are installed. */
export type BackendName = keyof BuiltInOptions;

/** `getModelInfo` reads only the header of these formats' files, and gives it under the format's id. */
export interface ModelHeaders {
  readonly om?: OmHeader;
}

export type { NnrtDelegateOptions } from "./nnrt/delegate.ts";
export type {
  AscendOptions,
  MindSporeOptions,
  MnnOptions,
  NcnnOptions,
  NnrtOptions,
  OmHeader,
  OnnxOptions,
  OpenVinoOptions,
  PaddleLiteOptions,
  PaddleOptions,
  QnnOptions,
  RknnOptions,
  SnpeOptions,
  TfliteOptions,
  TnnOptions,
};
