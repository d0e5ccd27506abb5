// A model's input, read as an image.
import { invalid } from "../../base/error.ts";
import { type Layout, toNchw } from "../tensor/layout.ts";
import { type Dims, showShape } from "../tensor/shape.ts";

/** A dimension that is dynamic or unknown is undefined. */
export interface ImageShape {
  readonly layout: Layout;
  readonly batch: number | undefined;
  readonly channels: number | undefined;
  readonly height: number | undefined;
  readonly width: number | undefined;
}

/** Reads the shape of NV12 frames' bytes as that of their pixels. */
export function pixelsOfFrames(shape: ImageShape, label: string): ImageShape {
  const { channels = 1, height, width } = shape;
  if (channels !== 1 || (height ?? 0) % 3 || (width ?? 0) % 2 || shape.layout === "NC4HW4")
    throw invalid(`${label} cannot hold NV12 or NV21, whose shape is [n, 1.5 × height, width, 1] with even sides`);
  return { ...shape, channels: 3, height: height && height / 1.5 };
}

/** Where the file gives no layout, it is NHWC only if nothing but the last dimension can be the channels. */
export function imageShapeOf(shape: Dims | undefined, stated: Layout | undefined, label: string): ImageShape {
  const dims = shape ?? [-1, -1, -1, -1];
  if (dims.length !== 4) throw invalid(`${label} has the shape ${showShape(dims)}, but an image has 4 dimensions`);
  const canBeChannels = (dim: number) => dim === 1 || dim === 3;
  const layout = stated ?? (canBeChannels(dims[3]) && !canBeChannels(dims[1]) ? "NHWC" : "NCHW");
  const [batch, channels, height, width] = toNchw(dims, layout).map((dim) => (dim > 0 ? dim : undefined));
  return { layout, batch, channels, height, width };
}
