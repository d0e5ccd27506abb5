// A value for each pixel of a rectangle: which object or class it has, or how likely that is.
import { checkInteger } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { kindOf, lengthOf } from "../tensor/arrays.ts";
import type { Box } from "./aipp.ts";
import { MAX_SIDE } from "./check.ts";
import type { Affine } from "./geometry.ts";

export interface Mask extends Box {
  readonly data: Uint8Array | Float32Array;
}

export function isMask(value: Record<string, unknown>): boolean {
  return ArrayBuffer.isView(value.data);
}

export function checkMask(value: Record<string, unknown>): Mask {
  const [x, y] = ["x", "y"].map((key) => checkInteger(value[key], -MAX_SIDE, MAX_SIDE, `A mask's ${key}`));
  const [width, height] = ["width", "height"].map((key) => checkInteger(value[key], 0, MAX_SIDE, `A mask's ${key}`));
  const data = value.data as Mask["data"];
  if (kindOf(data) !== "Uint8Array" && kindOf(data) !== "Float32Array")
    throw invalid(`A mask's data must be a Uint8Array or a Float32Array, got ${show(data)}`);
  if (lengthOf(data) !== width * height)
    throw invalid(`A mask of ${width}×${height} has ${width * height} values, got ${lengthOf(data)}`);
  return { x, y, width, height, data };
}

/**
 * Gives the values for the pixels of `target`, which `map` takes to the mask's coordinates. Those that land outside
 * `source`, a part of the mask, are 0. Bytes can be classes, so they come from the nearest pixel and are never blended.
 */
export function resampleMask(mask: Mask, source: Box, target: Box, [a, b, c, d, e, f]: Affine): Mask["data"] {
  const { data, width: stride } = mask;
  const isBlended = kindOf(data) === "Float32Array";
  const values = new (isBlended ? Float32Array : Uint8Array)(target.width * target.height);
  const { width, height } = source;
  const origin = (source.y - mask.y) * stride + source.x - mask.x;
  for (let row = 0, at = 0; row < target.height; row++) {
    const [x, y] = [target.x + 0.5, target.y + row + 0.5];
    const [firstU, firstV] = [a * x + b * y + c - source.x, d * x + e * y + f - source.y];
    for (let column = 0; column < target.width; column++, at++) {
      const u = firstU + a * column;
      const v = firstV + d * column;
      if (u < 0 || u >= width || v < 0 || v >= height) continue;
      if (!isBlended) {
        values[at] = data[origin + Math.floor(v) * stride + Math.floor(u)];
        continue;
      }
      const left = Math.min(Math.max(u - 0.5, 0), width - 1);
      const top = Math.min(Math.max(v - 0.5, 0), height - 1);
      const upper = origin + Math.floor(top) * stride;
      const lower = origin + Math.ceil(top) * stride;
      const above = blendAlong(data, upper, left);
      values[at] = above + (blendAlong(data, lower, left) - above) * (top - Math.floor(top));
    }
  }
  return values;
}

function blendAlong(data: Mask["data"], row: number, position: number): number {
  const first = data[row + Math.floor(position)];
  return first + (data[row + Math.ceil(position)] - first) * (position - Math.floor(position));
}
