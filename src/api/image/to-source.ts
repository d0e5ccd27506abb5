// Maps what a model found in an item's output back to the frame.
import { checkRecord, listOf } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { Preprocessor } from "../interpreter/prepared.ts";
import type { Box, Point } from "./aipp.ts";
import { checkAngle } from "./check.ts";
import { frameToOutput, placementOf } from "./geometry.ts";
import { checkMask, isMask, type Mask, resampleMask } from "./masks.ts";
import type { Axis, Item } from "./stages.ts";

const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

/** Gives a position's distance from the start of the crop, in the frame's pixels. */
const intoCrop = ({ length, resized, before }: Axis, position: number) => ((position - before) * length) / resized;

function pointInFrame({ x, y, angle }: Item, point: Point): Point {
  const [across, down] = [intoCrop(x, point.x), intoCrop(y, point.y)];
  if (angle === 0) return { x: x.start + across, y: y.start + down };
  const [u, v, cos, sin] = [across - x.length / 2, down - y.length / 2, Math.cos(angle), Math.sin(angle)];
  return { x: x.start + x.length / 2 + cos * u - sin * v, y: y.start + y.length / 2 + sin * u + cos * v };
}

function cutAlong(axis: Axis, start: number, length: number, frameSide: number): [start: number, length: number] {
  const [from, to] = [start, start + length].map((position) =>
    clamp(axis.start + clamp(intoCrop(axis, position), 0, axis.length), 0, frameSide),
  );
  return [from, to - from];
}

function cutBox(item: Item, frame: Pick<Box, "width" | "height">, box: Box): Box {
  const [x, width] = cutAlong(item.x, box.x, box.width, frame.width);
  const [y, height] = cutAlong(item.y, box.y, box.height, frame.height);
  return { x, y, width, height };
}

/** Unequal scales shear a turned box. The result then has its centre, its area and the side along its width. */
function orientedBox(item: Item, box: Box, angle: number): Box & { angle: number } {
  const [across, down] = [item.x.length / item.x.resized, item.y.length / item.y.resized];
  const along = [across * Math.cos(angle), down * Math.sin(angle)] as const;
  const [stretch, own] = across === down ? [across, angle] : [Math.hypot(...along), Math.atan2(along[1], along[0])];
  const [width, height] = [box.width * stretch, box.height * down * (across / stretch)];
  const centre = pointInFrame(item, { x: box.x + box.width / 2, y: box.y + box.height / 2 });
  const sum = item.angle + own;
  const turns = Math.abs(sum) > Math.PI ? Math.round(sum / (2 * Math.PI)) : 0;
  return { x: centre.x - width / 2, y: centre.y - height / 2, width, height, angle: sum - 2 * Math.PI * turns };
}

/** The result has the frame's pixels whose centres can be in the part of the mask that shows the crop. */
function maskInFrame(aipp: Preprocessor, index: number, mask: Mask): Mask {
  const { frame, item } = placementOf(aipp, index);
  const shown = ({ before, resized }: Axis, start: number, length: number) =>
    [start, start + length].map((position) => clamp(position, before, before + resized));
  const [xs, ys] = [shown(item.x, mask.x, mask.width), shown(item.y, mask.y, mask.height)];
  const corners = xs.flatMap((x) => ys.map((y) => pointInFrame(item, { x, y })));
  const pixelsOf = (positions: number[], side: number) =>
    [Math.min(...positions), Math.max(...positions)].map((position) => clamp(Math.ceil(position - 0.5), 0, side));
  const [left, right] = pixelsOf(
    corners.map(({ x }) => x),
    frame.width,
  );
  const [top, bottom] = pixelsOf(
    corners.map(({ y }) => y),
    frame.height,
  );
  const target = { x: left, y: top, width: right - left, height: bottom - top };
  const source = { x: xs[0], y: ys[0], width: xs[1] - xs[0], height: ys[1] - ys[0] };
  return { ...target, data: resampleMask(mask, source, target, frameToOutput(aipp, index)) };
}

function checkFinite<Key extends string>(
  value: Record<string, unknown>,
  keys: readonly Key[],
  what: string,
): Record<Key, number> {
  const entries = keys.map((key) => [key, value[key]]);
  const wrong = entries.find(([, number]) => !Number.isFinite(number));
  if (wrong) throw invalid(`${what} needs a finite ${keys.join(", ")}, but its ${wrong[0]} is ${show(wrong[1])}`);
  return Object.fromEntries(entries);
}

export function toSource(aipp: Preprocessor, value: unknown, index: number): object {
  const found = checkRecord(value, "A point or a box");
  const { frame, item } = placementOf(aipp, index);
  const mapPoint = (point: Record<string, unknown>, what: string) => ({
    ...point,
    ...pointInFrame(item, checkFinite(point, ["x", "y"], what)),
  });
  const mapMask = (mask: Record<string, unknown>) => ({ ...mask, ...maskInFrame(aipp, index, checkMask(mask)) });
  if (isMask(found)) return mapMask(found);

  const { width, height, angle, keypoints, mask } = found;
  const parts = {
    ...(keypoints !== undefined && {
      keypoints: listOf((point, what) => mapPoint(checkRecord(point, what), what))(keypoints, "keypoints"),
    }),
    ...(mask !== undefined && { mask: mapMask(checkRecord(mask, "A mask")) }),
  };
  if (width === undefined && height === undefined) return { ...mapPoint(found, "A point"), ...parts };
  const box = checkFinite(found, ["x", "y", "width", "height"], "A box");
  const isUpright = angle === undefined && item.angle === 0;
  const place = isUpright ? cutBox(item, frame, box) : orientedBox(item, box, checkAngle(angle ?? 0, "A box's angle"));
  return { ...found, ...place, ...parts };
}
