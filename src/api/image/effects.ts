// Refuses options that would do nothing. Ascend's own parameters are full of those, so `ascendRules` lets them pass.
import { invalid } from "../../base/error.ts";
import { changesSpace } from "./colour.ts";
import { FORMATS } from "./frame-format.ts";
import type { AippOptions, FrameFormat } from "./options.ts";
import { itemsOf } from "./stages.ts";

export function checkColourOptions({ format, csc, swapRbUv, ascendRules }: AippOptions): void {
  if (ascendRules) return;
  const { space } = FORMATS[format as FrameFormat];
  if (space === "YUV" && !csc)
    throw invalid(
      `An Aipp for ${format} frames needs a csc: { to: "RGB" } for most models, or { to: "YUV" } to keep Y, U and V`,
    );
  const preset = csc && "to" in csc ? csc : undefined;
  if (swapRbUv && (space === "GRAY" || (space === "YUV" && preset?.to === "GRAY")))
    throw invalid(`swapRbUv has no effect here, since only the grey of ${format} frames is read`);
  if (preset?.standard && !changesSpace(space, preset.to))
    throw invalid(
      `csc.standard has no effect from ${format} to ${preset.to}; it is only for a change between YUV and RGB`,
    );
  const [used, unused] =
    space === "YUV" ? (["inputBias", "outputBias"] as const) : (["outputBias", "inputBias"] as const);
  if (csc && "matrix" in csc && csc[unused]?.some(Boolean))
    throw invalid(`csc.${unused} has no effect on ${format} frames, which use only ${used}`);
}

/** These wait for a conversion, since the channels can be the model's and `with` can yet bring the crops. */
export function checkItemOptions(options: AippOptions, channels: number): void {
  if (options.ascendRules || options.items?.length === 0) return;
  const items = itemsOf(options);
  for (const { mean, min, varReci, padding } of channels === 1 ? items : [])
    for (const [name, given] of Object.entries({ mean, min, varReci, "padding.color": padding?.color }))
      if (typeof given === "object" && given.some((value) => value !== given[0]))
        throw invalid(`${name} has ${given.length} channels' values, but the output is grey, and has one`);
  const hasFill = items.some(({ padding }) => (padding?.value ?? padding?.color) !== undefined);
  const canPad = items.some(
    ({ crop, resize, padding = {} }) =>
      crop ||
      resize?.fit === "letterbox" ||
      (padding.top ?? padding.bottom ?? padding.left ?? padding.right) !== undefined,
  );
  if (hasFill && !canPad)
    throw invalid(
      'The padding has nothing to fill. Give it a top, bottom, left or right, or resize with fit: "letterbox"',
    );
}
