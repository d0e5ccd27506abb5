// Tells whether a config could be about a graph. What the graph leaves open agrees with anything.
import type { GraphInfo, ImageMetadata } from "../info.ts";

/** Whether an output could have an axis of this length, apart from its batch. */
export function hasAxis({ outputs }: GraphInfo, length: number): boolean {
  return outputs.some(
    ({ shape }) => shape?.slice(shape.length > 1 ? 1 : 0).some((dim) => dim === length || dim === -1) ?? true,
  );
}

/** Whether an input could be a picture of this size, with its channels first or last. */
export function takesSize({ inputs }: GraphInfo, { width, height }: ImageMetadata = {}): boolean {
  const fits = (dim: number | undefined, side: number | undefined) =>
    dim !== undefined && (dim === -1 || side === undefined || dim === side);
  return inputs.some(
    ({ shape }) =>
      !shape ||
      (shape.length >= 3 && [-2, -3].some((at) => fits(shape.at(at), height) && fits(shape.at(at + 1), width))),
  );
}
