// Where an item's output lies in its frame. Coordinates are continuous: pixel (0, 0) covers 0 to 1.
import { checkInteger } from "../../base/check.ts";
import { invalid } from "../../base/error.ts";
import { type Preprocessor, preparerOf } from "../interpreter/prepared.ts";
import type { FramePreparer } from "./preparer.ts";
import type { Item, Stages } from "./stages.ts";

/** It takes (x, y) to (a × x + b × y + c, d × x + e × y + f). */
export type Affine = readonly [a: number, b: number, c: number, d: number, e: number, f: number];

/** Every size of the Aipp must be known, as after `fittedTo`. Without `items`, all of a batch's frames have the same item. */
export function placementOf(aipp: Preprocessor, index: unknown): { frame: Stages["frame"]; item: Item } {
  const { options, stages } = (preparerOf(aipp) as FramePreparer).converterFor({});
  if (options.items?.length === 0) throw invalid("The Aipp's list of items is empty, so it has no output to map");
  const at = options.items ? checkInteger(index, 0, options.items.length - 1, "The item") : 0;
  return { frame: stages.frame, item: stages.items[at] };
}

/** The map from the frame's coordinates to those of an item's output. */
export function frameToOutput(aipp: Preprocessor, index = 0): Affine {
  const { x, y, angle } = placementOf(aipp, index).item;
  const [cos, sin, across, down] = [Math.cos(angle), Math.sin(angle), x.resized / x.length, y.resized / y.length];
  const [centreX, centreY] = [x.start + x.length / 2, y.start + y.length / 2];
  const row = (a: number, b: number, middle: number) => [a, b, middle - a * centreX - b * centreY] as const;
  return [
    ...row(across * cos, across * sin, x.before + x.resized / 2),
    ...row(-down * sin, down * cos, y.before + y.resized / 2),
  ];
}
