// `classify --aipp`: an Ascend config says how frames become the model's input.
import { Aipp } from "../api/image/aipp.ts";
import type { TensorInfo } from "../api/model/info.ts";
import { readImage } from "../api/vision/image.ts";
import { invalid, messageOf } from "../base/error.ts";
import { readFile } from "./command.ts";

const IMAGE_NAME = /\.(jpe?g|png|bmp|webp|gif|tiff?|avif)$/i;

export function readAipp(file: string): Aipp {
  const config = readFile(file, "the AIPP file");
  try {
    const aipp = Aipp.parse(config);
    if (aipp.options.dynamic) throw invalid("it is dynamic, and classify needs the parameters of a static one");
    return aipp;
  } catch (error) {
    throw invalid(`${file}: ${messageOf(error)}`);
  }
}

/** An image is told from a raw frame by its name, since a frame can start with any bytes. */
export async function readFrame(file: string, aipp: Aipp, input: TensorInfo): Promise<Uint8Array> {
  if (!IMAGE_NAME.test(file)) return readFile(file, "the frame");
  const { format } = aipp.options;
  if (format !== "RGB" && format !== "RGB888_U8")
    throw invalid(`The AIPP file takes raw ${format} frames, and this is an image; convert it first`);
  // A config expects images that have been brought to its size already.
  const { data, ...image } = await readImage(file);
  const { width, height } = aipp.fittedTo(input).options;
  const scaling = new Aipp({ ...image, resize: { width, height, filter: "antialias" } });
  return scaling.apply(data, { dtype: "uint8", layout: "NHWC" }).data;
}
