// Non-maximum suppression: of the boxes that cover one object, the best stays.
import { between, checkBoolean, checkFields, isRecord, mapList } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import { checkFraction } from "./numbers.ts";
import { byScore, type ClassScore } from "./scores.ts";

/** An object that a detector found. `x` and `y` are the top left corner of its box. */
export interface Detection extends ClassScore {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** Options of `nonMaxSuppression`. */
export interface SuppressionOptions {
  /** A box goes if its intersection over union with a better one is above this; 0.45 by default. */
  iouThreshold?: number;
  /** Lets a box suppress those of other classes too. */
  classAgnostic?: boolean;
  /** 300 by default. */
  maxDetections?: number;
}

export const SUPPRESSION_CHECKS = {
  iouThreshold: checkFraction,
  classAgnostic: checkBoolean,
  maxDetections: between(1, Number.MAX_SAFE_INTEGER),
};

/** `edges` has each kept box's left, top, right and bottom. */
function overlapsAny({ x, y, width, height }: Detection, edges: number[], iouThreshold: number): boolean {
  for (let at = 0; at < edges.length; at += 4) {
    const across = Math.min(x + width, edges[at + 2]) - Math.max(x, edges[at]);
    if (across <= 0) continue;
    const down = Math.min(y + height, edges[at + 3]) - Math.max(y, edges[at + 1]);
    if (down <= 0) continue;
    const shared = across * down;
    const areas = (x + width - x) * (y + height - y) + (edges[at + 2] - edges[at]) * (edges[at + 3] - edges[at + 1]);
    if (shared / (areas - shared) > iouThreshold) return true;
  }
  return false;
}

/** A box is compared only with those kept, so the work is at most boxes × maxDetections. */
export function suppress<T extends Detection>(boxes: readonly T[], options: SuppressionOptions): T[] {
  const { iouThreshold = 0.45, classAgnostic = false, maxDetections = 300 } = options;
  const sound = boxes.filter(({ x, y, width, height, score }) => {
    return Number.isFinite(x + y + width + height) && !Number.isNaN(score);
  });
  const kept: T[] = [];
  const edgesByClass = new Map<number, number[]>();
  for (const box of sound.sort(byScore)) {
    const group = classAgnostic ? 0 : box.classIndex;
    const edges = edgesByClass.get(group) ?? [];
    if (overlapsAny(box, edges, iouThreshold)) continue;
    if (kept.push(box) === maxDetections) break;
    edges.push(box.x, box.y, box.x + box.width, box.y + box.height);
    edgesByClass.set(group, edges);
  }
  return kept;
}

const FIELDS = ["x", "y", "width", "height", "score", "classIndex"];

/** Each field is read once. */
function readBox(given: unknown, index: number): Detection & { given: unknown } {
  const { x, y, width, height, score, classIndex } = isRecord(given) ? given : ({} as Record<string, unknown>);
  const box: Record<string, unknown> = { x, y, width, height, score, classIndex, given };
  const missing = FIELDS.find((field) => typeof box[field] !== "number");
  if (missing) throw invalid(`Box ${index} has no number for ${missing}; a box is { ${FIELDS.join(", ")} }`);
  return box as never;
}

/** The boxes that stay, best first, with ties in their order. One with a NaN or an infinite side is dropped. */
export function nonMaxSuppression<T extends Detection>(boxes: readonly T[], options?: SuppressionOptions): T[] {
  const checked = checkFields<SuppressionOptions>(options, "nonMaxSuppression", SUPPRESSION_CHECKS);
  if (!Array.isArray(boxes)) throw invalid(`nonMaxSuppression takes an array of boxes, got ${show(boxes)}`);
  return suppress(mapList(boxes, "nonMaxSuppression's boxes", readBox), checked).map(({ given }) => given as T);
}
