/**
 * Tests a model: comparisons within a tolerance, random inputs for fast-check, and a check for leaks.
 *
 * @module
 */
import "./api/tensor/with-shim.ts";

export { assertClose, type Comparable, type Tolerance } from "./api/testing/closeness.ts";
export { type AgreementOptions, assertAgree, findDisagreement } from "./api/testing/differential.ts";
export type { Special, ValueOptions } from "./api/testing/domain.ts";
export { type FeedsOptions, feeds, type InputValueOptions } from "./api/testing/feeds.ts";
export { type AippsOptions, aipps, type Frame, type FrameOptions, frames } from "./api/testing/images.ts";
export { assertNoLeaks, type LeakOptions } from "./api/testing/leaks.ts";
export type { Disagreement } from "./api/testing/search.ts";
export { type ShapeOptions, type SizeOptions, shapes, type TensorsOptions, tensors } from "./api/testing/tensors.ts";
