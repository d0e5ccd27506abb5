// An Aipp at an input that has an AIPP compiled in, which an Ascend chip performs.
import { messageOf, TenonError } from "../../base/error.ts";
import { checkChipRanges, isResized } from "./chip.ts";
import { makesFrame } from "./colour.ts";
import { findLostTerm } from "./normalisation.ts";
import type { AippOptions } from "./options.ts";
import { parameterBytes, RECORD_COUNT_AT, writeParameters } from "./parameters.ts";
import { itemsOf, type Stages } from "./stages.ts";

/** An input with a dynamic AIPP. */
export interface Device {
  readonly label: string;
  /** Bytes. */
  readonly largestFrame: number;
}

/** A parameter block in parts, so that batches can be joined. Its header counts no items. */
export interface DeviceParameters {
  readonly header: Uint8Array;
  readonly records: readonly Uint8Array[];
}

function parametersOrRefusal(options: AippOptions, stages: Stages, label: string): Uint8Array {
  const refuse = (reason: string) => new TenonError("UNSUPPORTED", `${label} is converted on the device${reason}`);
  const resized = stages.items.find((item) => item.isWhole && isResized(item));
  if (resized) {
    const { x, y } = resized;
    throw refuse(
      `, which cannot resize ${x.length}×${y.length} to ${x.resized}×${y.resized}. Crop or pad instead, or resize the frames first`,
    );
  }
  try {
    checkChipRanges(options, stages);
    return writeParameters(options, stages);
  } catch (error) {
    throw error instanceof TenonError ? refuse(`, which has strict mode's limits. ${messageOf(error)}`) : error;
  }
}

/** Throws for what the chip cannot do. An Aipp with one item has it repeated up to `count`. */
export function deviceParametersOf(options: AippOptions, stages: Stages, device: Device, count = 1): DeviceParameters {
  const bytes = parametersOrRefusal(options, stages, device.label);
  const { frame, items } = stages;
  if (frame.bytes > device.largestFrame)
    throw new TenonError(
      "LIMIT_EXCEEDED",
      `${device.label} takes frames of up to ${device.largestFrame} bytes, and these have ${frame.bytes}. Compile the model with a larger max_src_image_size`,
    );
  const records = items.map((_, item) => bytes.subarray(parameterBytes(item), parameterBytes(item + 1)));
  return {
    header: bytes.subarray(0, parameterBytes(0)).with(RECORD_COUNT_AT, 0),
    records: Array.from({ length: count }, (_, item) => records[item % records.length]),
  };
}

/** The CPU may make the pixels that a static AIPP starts from, but must not do that one's work too. */
export function checkBeforeStaticAipp(options: AippOptions, format: string, label: string): void {
  const refuse = (reason: string) =>
    new TenonError("UNSUPPORTED", `${label} has a static AIPP compiled in, which ${reason}`);
  if (format === "YUV420SP_U8" && !makesFrame(options))
    throw refuse(`takes ${format} frames. Give the Aipp csc: { to: "NV12" }, or give their bytes with no Aipp`);
  if (!["YUV420SP_U8", "RGB888_U8", "YUV400_U8"].includes(format))
    throw refuse(`takes ${format} frames. An Aipp cannot make those, so give their bytes with no Aipp`);
  if (format !== "YUV420SP_U8" && makesFrame(options)) throw refuse(`takes ${format} frames, and not NV12 or NV21`);
  if (findLostTerm(itemsOf(options), "uint8"))
    throw refuse("normalises the pixels itself. Leave mean, min and varReci out, or the whole Aipp");
}
