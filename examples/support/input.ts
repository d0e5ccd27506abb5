import type { TensorInfo } from "tenon";

/** The size of a colour image input, with `usual` for a side that the model leaves open. ncnn stores no shapes. */
export function sizeOf({ name, shape = [1, 3, -1, -1] }: TensorInfo, usual: number): { width: number; height: number } {
  const [channels, ...sides] = shape[3] === 3 && shape[1] !== 3 ? [3, shape[1], shape[2]] : shape.slice(1);
  if (shape.length !== 4 || (channels !== 3 && channels !== -1))
    throw new Error(`This example needs an RGB image input, but "${name}" is [${shape.join(", ")}]`);
  const [height, width] = sides.map((side) => (side === -1 ? usual : side));
  return { width, height };
}
