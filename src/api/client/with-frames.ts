// The client as the main entry point loads it, on the first `connect`: with the shim at hand to convert frames.
import { assignAipps, checkAipps, checkServes, readFrames, unwrapFrames } from "../interpreter/image-inputs.ts";
import { elementSize } from "../protocol/values.ts";
import { Contents } from "../tensor/contents.ts";
import type { FrameSupport } from "./feeds.ts";

export { Connection } from "./connection.ts";

export const FRAMES: FrameSupport = {
  assign: (aipp, inputs) => assignAipps(checkAipps(aipp), inputs),
  convert(port, frames, given, dims, native) {
    const [aipp] = checkAipps([given]);
    checkServes(aipp, port);
    const conversion = readFrames(port, unwrapFrames(frames, port), aipp, undefined, dims, native);
    const contents = Contents.allocate(port.dtype, conversion.dims, undefined, false);
    conversion.writeTo(contents.address, contents.length * elementSize(port.dtype));
    return contents;
  },
};
