// Small models for RKNN's TEST DOUBLE, and a way to use them while it watches.
import { Interpreter } from "../../../../src/mod.ts";
import { watched } from "../../../support/doubles/kit.ts";
import { float, identity, node, writeModel } from "../../../support/models.ts";
import { test } from "../../../support/test.ts";
import { writeRknn } from "./model.ts";
import { rknnDouble } from "./rows.ts";

export const testDouble = (title, body) => test(`on RKNN's test double, ${title}`, body);

/** Its output `y` is its input `x` as the network sees it. The shape is NCHW. */
export const echo = (shape, x, y = x, options = {}) =>
  writeRknn(identity(float(...shape)), { x, y: { ...y, mean: [0], std: [1] } }, options);

/** As most detectors are converted: pixels become 0 to 1, in 256 steps. */
export const PIXELS = { type: "int8", scale: 1 / 255, zp: -128, std: [255] };

/** `y` is `x`, and `same` is `ids`. */
export function pair(shape, idShape, x = PIXELS, options = {}) {
  const [image, ids] = [float(...shape), { dtype: "int64", shape: idShape }];
  const onnx = writeModel({
    inputs: { x: image, ids },
    outputs: { y: image, same: ids },
    nodes: [node("Identity", ["x"], ["y"]), node("Identity", ["ids"], ["same"])],
  });
  return writeRknn(onnx, { x, ids: { type: "int64" }, y: { ...x, std: [1] }, same: { type: "int64" } }, options);
}

/** Opens a model for `use`, and returns the double's counts. `flags` choose its variant, and `settings` its chip. */
export function withModel(source, { flags = [], settings = {}, ...config }, use) {
  const libraryPath = rknnDouble(...flags);
  return watched(libraryPath, settings, async (control) => {
    await using model = await Interpreter.open(source, { libraryPath, ...config });
    await use?.(model, control);
  });
}
