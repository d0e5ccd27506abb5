// Where each component of a pixel is in a frame's bytes.
import { invalid } from "../../base/error.ts";
import type { AippOptions, FrameFormat } from "./options.ts";

/** A pixel's byte is at offset + (y >> yShift) × stride + (x >> xShift) × step. */
type Component = readonly [offset: number, stride: number, step: number, xShift: number, yShift: number];

interface Family {
  /** Ascend's name for the same bytes. */
  readonly chip?: FrameFormat;
  readonly space: "YUV" | "RGB" | "GRAY";
  readonly pixelBytes: number;
  /** The swaps that the name implies. */
  readonly rbUv?: boolean;
  readonly ax?: boolean;
}

const YUV420SP: Family = { chip: "YUV420SP_U8", space: "YUV", pixelBytes: 1 };
const RGB888: Family = { chip: "RGB888_U8", space: "RGB", pixelBytes: 3 };
const XRGB8888: Family = { chip: "XRGB8888_U8", space: "RGB", pixelBytes: 4 };
const YUV400: Family = { chip: "YUV400_U8", space: "GRAY", pixelBytes: 1 };

export const FORMATS: Readonly<Record<FrameFormat, Family>> = {
  NV12: YUV420SP,
  NV21: { ...YUV420SP, rbUv: true },
  I420: { space: "YUV", pixelBytes: 1 },
  YUYV: { space: "YUV", pixelBytes: 2 },
  RGB: RGB888,
  BGR: { ...RGB888, rbUv: true },
  RGBA: XRGB8888,
  BGRA: { ...XRGB8888, rbUv: true },
  ARGB: { ...XRGB8888, ax: true },
  ABGR: { ...XRGB8888, ax: true, rbUv: true },
  GRAY: YUV400,
  YUV420SP_U8: YUV420SP,
  XRGB8888_U8: XRGB8888,
  RGB888_U8: RGB888,
  YUV400_U8: YUV400,
};

export interface FrameLayout {
  readonly width: number;
  readonly height: number;
  /** R, G, B or Y, U, V, after the swaps. */
  readonly components: readonly Component[];
  readonly bytes: number;
  /** This size leaves out the padding after the last row, as some decoders do. */
  readonly trimmedBytes: number;
}

/** Combines the swaps that the format's name implies with those of the options. */
export function swapsOf({ format, swapRbUv = false, swapAx = false }: AippOptions): { rbUv: boolean; ax: boolean } {
  const { pixelBytes, space, rbUv = false, ax = false } = FORMATS[format as FrameFormat];
  if (swapAx && (pixelBytes !== 4 || ax))
    throw invalid(`swapAx is for RGBA, BGRA or XRGB8888_U8 frames, not ${format}`);
  return { rbUv: space !== "GRAY" && rbUv !== swapRbUv, ax: ax || swapAx };
}

/** An odd side has chroma for the even one above it, as ffmpeg writes it. */
export function layOutFrame(options: AippOptions, width: number, height: number): FrameLayout {
  const format = options.format as FrameFormat;
  const { space, pixelBytes, chip } = FORMATS[format];
  const half = (side: number) => Math.ceil(side / 2);
  const rowBytes = format === "YUYV" ? 4 * half(width) : width * pixelBytes;
  const { stride = rowBytes, heightStride = height } = options;
  if (stride < rowBytes)
    throw invalid(`stride is ${stride}, but a row of ${width} ${format} pixels has ${rowBytes} bytes`);
  if (heightStride < height) throw invalid(`heightStride is ${heightStride}, which is less than the height, ${height}`);
  if (options.chromaStride && (space !== "YUV" || format === "YUYV"))
    throw invalid(`chromaStride is for NV12, NV21 and I420, whose chroma has rows of its own, and not for ${format}`);
  const { rbUv, ax } = swapsOf(options);
  const plane = stride * heightStride;
  const luma: Component = [0, stride, pixelBytes, 0, 0];

  let components = [luma, luma, luma];
  let [bytes, trimmedBytes] = [plane, stride * (height - 1) + rowBytes];
  if (space === "RGB") components = [0, 1, 2].map((at) => [at + Number(ax), stride, pixelBytes, 0, 0]);
  else if (format === "YUYV") components = [luma, [1, stride, 4, 1, 0], [3, stride, 4, 1, 0]];
  else if (space === "YUV") {
    const step = chip ? 2 : 1;
    const { chromaStride = chip ? Math.max(stride, 2 * half(width)) : half(stride) } = options;
    if (chromaStride < step * half(width))
      throw invalid(
        `chromaStride is ${chromaStride}, but a row of this frame's chroma has ${step * half(width)} bytes`,
      );
    const chromaPlane = chromaStride * half(heightStride);
    const last = chip ? plane : plane + chromaPlane;
    components = [luma, [plane, chromaStride, step, 1, 1], [chip ? plane + 1 : last, chromaStride, step, 1, 1]];
    [bytes, trimmedBytes] = [last + chromaPlane, last + chromaStride * (half(height) - 1) + step * half(width)];
  }
  if (rbUv) components = (space === "RGB" ? [2, 1, 0] : [0, 2, 1]).map((at) => components[at]);
  return { width, height, components, bytes, trimmedBytes };
}
