// An image as an ImageNet classifier expects it: stretched to the input's size, and normalised.
import sharp from "sharp";
import { Tensor, type TensorInfo } from "tenon";

const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];
const USUAL_SIDE = 224;
/** Pillow holds its weights in 22 bits, which decides how ties round. */
const WHOLE = 2 ** 22;

async function decode(file: string): Promise<{ data: Uint8Array; info: { width: number; height: number } }> {
  try {
    const rgb = sharp(file).autoOrient().flatten({ background: "white" }).toColourspace("srgb");
    return await rgb.raw({ depth: "uchar" }).toBuffer({ resolveWithObject: true });
  } catch (error) {
    throw new Error(`Cannot read the image ${file}: ${(error as Error).message}`);
  }
}

/**
 * Resizes the rows of an RGB image, and returns it transposed, so that a second call does the columns.
 * The filter is Pillow's antialiased bilinear, which classifiers are trained on; sharp's own moves scores by 0.02.
 */
function resizeRows(pixels: Uint8Array, width: number, height: number, newWidth: number): Uint8Array {
  const turned = new Uint8Array(newWidth * height * 3);
  const scale = width / newWidth;
  const radius = Math.max(scale, 1);
  for (let x = 0; x < newWidth; x++) {
    const centre = (x + 0.5) * scale;
    const first = Math.max(Math.round(centre - radius), 0);
    const length = Math.min(Math.round(centre + radius), width) - first;
    const weights = Array.from({ length }, (_, tap) => Math.max(1 - Math.abs(first + tap + 0.5 - centre) / radius, 0));
    const total = weights.reduce((a, b) => a + b);
    const shares = weights.map((weight) => Math.round((weight / total) * WHOLE) / WHOLE);
    for (let at = 0; at < height * 3; at++) {
      const start = (Math.floor(at / 3) * width + first) * 3 + (at % 3);
      let sum = 0;
      for (let tap = 0; tap < length; tap++) sum += shares[tap] * pixels[start + tap * 3];
      turned[x * height * 3 + at] = Math.min(Math.round(sum), 255);
    }
  }
  return turned;
}

export async function imageTensor(file: string, input: TensorInfo): Promise<Tensor> {
  // ncnn stores no shapes, and a quantised input takes float32 too.
  const { name, shape = [1, 3, -1, -1] } = input;
  const dtype = input.quantization ? "float32" : input.dtype;
  const channelsLast = shape[3] === 3 && shape[1] !== 3;
  const [, channels, ...sides] = channelsLast ? [shape[0], shape[3], shape[1], shape[2]] : shape;
  if (dtype !== "float32" || shape.length !== 4 || (channels !== 3 && channels !== -1)) {
    throw new Error(`This example needs a float32 RGB image input, but "${name}" is ${dtype} [${shape.join(", ")}]`);
  }
  const [height, width] = sides.map((side) => (side === -1 ? USUAL_SIDE : side));
  const { data, info } = await decode(file);
  const pixels = resizeRows(resizeRows(data, info.width, info.height, width), info.height, width, height);
  const values = Float32Array.from(pixels, (value, at) => (value / 255 - MEAN[at % 3]) / DEVIATION[at % 3]);
  const image = Tensor.from(values, [1, height, width, 3], { layout: "NHWC" });
  return channelsLast ? image : image.toLayout("NCHW");
}
