// Non-maximum suppression: of the boxes that cover one object, the best stays.
import { between, checkBoolean, checkFields, isRecord, mapList } from "../../base/check.ts";
import { invalid, show } from "../../base/error.ts";
import type { Detection } from "./detection.ts";
import { checkFraction } from "./numbers.ts";
import { orientedOverlap } from "./oriented-overlap.ts";
import { byScore } from "./scores.ts";

/** Options of `nonMaxSuppression`. */
export interface SuppressionOptions {
  /**
   * A box is dropped if its intersection over union with a better one is above this. The default is the model's own, or
   * 0.45. An SSD or an end-to-end model has suppressed its own boxes, so Tenon drops more only if an option asks.
   */
  iouThreshold?: number;
  /** Lets a box suppress those of other classes too; false by default. */
  classAgnostic?: boolean;
  /** The most boxes to give; 300 by default. */
  maxDetections?: number;
}

export const SUPPRESSION_CHECKS = {
  iouThreshold: checkFraction,
  classAgnostic: checkBoolean,
  maxDetections: between(1, Number.MAX_SAFE_INTEGER),
};

function overlapOf(a: Detection, b: Detection): number {
  if (a.angle || b.angle) return orientedOverlap(a, b);
  const across = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  if (across <= 0) return 0;
  const down = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  if (down <= 0) return 0;
  const shared = Math.min(across, a.width, b.width) * Math.min(down, a.height, b.height);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

/** A box is compared only with those kept, so the work is at most boxes × maxDetections. */
export function suppress<T extends Detection>(boxes: readonly T[], options: SuppressionOptions): T[] {
  const { iouThreshold = 0.45, classAgnostic = false, maxDetections = 300 } = options;
  const sound = boxes.filter(({ x, y, width, height, angle = 0, score }) => {
    return Number.isFinite(x + y + width + height + angle) && !Number.isNaN(score);
  });
  const kept: T[] = [];
  const keptByClass = new Map<number, T[]>();
  for (const box of sound.sort(byScore)) {
    const group = classAgnostic ? 0 : box.classIndex;
    const rivals = keptByClass.get(group) ?? [];
    if (iouThreshold < 1 && rivals.some((rival) => overlapOf(box, rival) > iouThreshold)) continue;
    if (kept.push(box) === maxDetections) break;
    rivals.push(box);
    keptByClass.set(group, rivals);
  }
  return kept;
}

const FIELDS = ["x", "y", "width", "height", "score", "classIndex"];

/** Each field is read once. */
export function readBox(given: unknown, index: number): Detection & { given: unknown } {
  const { x, y, width, height, score, classIndex, angle } = isRecord(given) ? given : ({} as Record<string, unknown>);
  const box: Record<string, unknown> = { x, y, width, height, score, classIndex, angle, given };
  const missing = FIELDS.find((field) => typeof box[field] !== "number");
  if (missing) throw invalid(`Box ${index} has no number for ${missing}; a box is { ${FIELDS.join(", ")} }`);
  if (angle !== undefined && typeof angle !== "number") throw invalid(`Box ${index} has an angle that is no number`);
  return box as never;
}

/**
 * Of the boxes that cover one object, keeps the best. It returns your own objects, best first, with ties in their
 * order. A box may have an `angle`, and one with a NaN or an infinite side is dropped. The time grows at worst as the
 * number of boxes times `maxDetections`.
 *
 * @throws `INVALID_ARGUMENT` if a box lacks one of its numbers.
 * @example
 * ```ts
 * import { nonMaxSuppression } from "tenon/vision";
 *
 * const box = { x: 0, y: 0, width: 10, height: 10, score: 0.9, classIndex: 0 };
 * nonMaxSuppression([box, { ...box, x: 1, score: 0.8 }]).length; // 1
 * ```
 */
export function nonMaxSuppression<T extends Detection>(boxes: readonly T[], options?: SuppressionOptions): T[] {
  const checked = checkFields<SuppressionOptions>(options, "nonMaxSuppression", SUPPRESSION_CHECKS);
  if (!Array.isArray(boxes)) throw invalid(`nonMaxSuppression takes an array of boxes, got ${show(boxes)}`);
  return suppress(mapList(boxes, "nonMaxSuppression's boxes", readBox), checked).map(({ given }) => given as T);
}
