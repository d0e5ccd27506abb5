import { checkInteger } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { asBytes } from "../image/conversion.ts";
import { MAX_TENSOR_BYTES } from "../tensor/shape.ts";

/** Cuts a stream of bytes, such as ffmpeg's raw video, into frames that the caller owns. A last partial one is an error. */
export async function* splitFrames(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  frameBytes: number,
): AsyncGenerator<Uint8Array, void> {
  checkInteger(frameBytes, 1, MAX_TENSOR_BYTES, "A frame's size");
  let frame = new Uint8Array(frameBytes);
  let filled = 0;
  for await (const chunk of chunks) {
    let rest = asBytes(chunk);
    if (!rest) throw invalid(`splitFrames takes chunks of bytes, got ${show(chunk)}`);
    while (filled + rest.length >= frameBytes) {
      frame.set(rest.subarray(0, frameBytes - filled), filled);
      rest = rest.subarray(frameBytes - filled);
      yield frame;
      [frame, filled] = [new Uint8Array(frameBytes), 0];
    }
    frame.set(rest, filled);
    filled += rest.length;
  }
  if (filled > 0)
    throw invalid(`The stream ended ${filled} bytes into a frame of ${frameBytes}; check the frames' size and format`);
}
