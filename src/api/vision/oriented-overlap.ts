// The intersection over union of boxes that are turned.
import { cornersOf, type Detection, type Keypoint } from "./detection.ts";

/** Gives the part of a convex polygon that is on the inner side of a clockwise edge. */
function clip(polygon: Keypoint[], from: Keypoint, to: Keypoint): Keypoint[] {
  const depthOf = ({ x, y }: Keypoint) => (to.x - from.x) * (y - from.y) - (to.y - from.y) * (x - from.x);
  return polygon.flatMap((point, index) => {
    const next = polygon[(index + 1) % polygon.length];
    const [depth, nextDepth] = [depthOf(point), depthOf(next)];
    const kept = depth >= 0 ? [point] : [];
    if (depth >= 0 === nextDepth >= 0) return kept;
    const share = depth / (depth - nextDepth);
    return [...kept, { x: point.x + share * (next.x - point.x), y: point.y + share * (next.y - point.y) }];
  });
}

function areaOf(polygon: Keypoint[]): number {
  return polygon.reduce((sum, { x, y }, index) => {
    const next = polygon[(index + 1) % polygon.length];
    return sum + (x * next.y - next.x * y) / 2;
  }, 0);
}

export function orientedOverlap(a: Detection, b: Detection): number {
  const [across, down] = [a.x - b.x + (a.width - b.width) / 2, a.y - b.y + (a.height - b.height) / 2];
  const reach = (a.width + a.height + b.width + b.height) / 2;
  const [areaA, areaB] = [a.width * a.height, b.width * b.height];
  if (across * across + down * down >= reach * reach || !(areaA > 0 && areaB > 0)) return 0;
  const corners = cornersOf(b);
  const common = corners.reduce((rest, corner, index) => clip(rest, corner, corners[(index + 1) % 4]), cornersOf(a));
  const shared = Math.min(areaOf(common), areaA, areaB);
  return shared / (areaA + areaB - shared);
}
