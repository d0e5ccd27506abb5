import { BOX_LAYOUTS } from "../api/vision/decoding/options.ts";
import type { Detection, Mask } from "../api/vision/detection.ts";
import { Detector } from "../api/vision/detector.ts";
import { drawDetections } from "../api/vision/draw.ts";
import { readImage } from "../api/vision/image.ts";
import { type Command, choiceFlag, type FlagValues, numberFlag, UsageError } from "./command.ts";
import { drawingSaver } from "./drawings.ts";
import { LABELS_FLAG, PICTURE_MODEL_FLAGS, PREPARATION_FLAGS, preparationFlags, timed, viewEach } from "./pictures.ts";
import { FORCE_FLAG } from "./saving.ts";

function fractionFlag(flags: FlagValues, name: string): number | undefined {
  const text = flags[name] as string | undefined;
  if (text === undefined) return undefined;
  if (text.trim() !== "" && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new UsageError(`--${name} must be a number from 0 to 1, got "${text}"`);
}

/** The runs are the lengths of the stretches of 0 and of 1 in turn, row by row. */
function encodeMask({ data, ...box }: Mask): object {
  const runs = [0];
  for (const value of data) {
    if (value === runs.length % 2) runs.push(0);
    runs[runs.length - 1]++;
  }
  return { ...box, runs };
}

function lineOf({ x, y, width, height, score, classIndex, label, angle, keypoints, mask }: Detection): string {
  const parts = [
    `${Math.round(width)}×${Math.round(height)} at ${Math.round(x)}, ${Math.round(y)}`,
    angle !== undefined && `turned ${Math.round((angle * 180) / Math.PI)}°`,
    keypoints && `${keypoints.length} keypoints`,
    mask && `a mask of ${mask.data.reduce((sum, value) => sum + value, 0)} pixels`,
  ];
  return `${score.toFixed(4)}  ${label || "class"} (${classIndex}): ${parts.filter(Boolean).join(", ")}`;
}

export const detect: Command = {
  summary: "Find objects in images",
  operands: ["MODEL", "IMAGE…"],
  flags: {
    draw: { value: "PATH", help: "draw what is found into this .png file, or into a folder" },
    force: FORCE_FLAG,
    labels: LABELS_FLAG,
    "min-score": { value: "S", help: "the lowest score to keep; 0.25 by default" },
    iou: { value: "S", help: "a box goes if it overlaps a better one by more than this; 0.45 by default" },
    top: { value: "N", help: "the most boxes to show; 300 by default" },
    layout: { value: "NAME", help: `for outputs that are not recognised: ${BOX_LAYOUTS.join(", ")}` },
    ...PREPARATION_FLAGS,
    ...PICTURE_MODEL_FLAGS,
  },
  async run(operands, flags) {
    const options = {
      ...(await preparationFlags(flags)),
      minScore: fractionFlag(flags, "min-score"),
      iouThreshold: fractionFlag(flags, "iou"),
      maxDetections: numberFlag(flags, "top", "whole"),
      layout: choiceFlag(flags, "layout", BOX_LAYOUTS),
    };
    const save = flags.draw === undefined ? undefined : drawingSaver(operands, flags);
    return viewEach(operands, flags, async (model) => {
      const detector = await Detector.open(model, options);
      return {
        normalization: detector.normalization,
        async answer(file) {
          const image = await readImage(file);
          const [found, milliseconds] = await timed(() => detector.detect(image));
          const drawing = await save?.(file, await drawDetections(image, found));
          const detections = found.map(({ mask, ...box }) => ({ ...box, mask: mask && encodeMask(mask) }));
          const lines = found.length > 0 ? found.map(lineOf) : ["nothing found"];
          return {
            milliseconds,
            fields: { detections, drawing },
            lines: drawing ? [...lines, `drawn in ${drawing}`] : lines,
          };
        },
      };
    });
  },
};
