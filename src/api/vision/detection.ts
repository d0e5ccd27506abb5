// What a detector gives. Coordinates are continuous: the top left pixel covers 0 to 1.
import type { ClassScore } from "./scores.ts";

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** A point of a pose, such as a left elbow. */
export interface Keypoint {
  x: number;
  y: number;
  /** How likely the point is to be visible, if the model says. */
  score?: number;
}

/** The whole pixels under a box. `data` has a byte for each, row by row, which is 1 on the object and 0 off it. */
export interface Mask {
  x: number;
  y: number;
  width: number;
  height: number;
  data: Uint8Array;
}

/** An object that a detector found. `x` and `y` are the top left corner of its box. */
export interface Detection extends ClassScore {
  x: number;
  y: number;
  width: number;
  height: number;
  /** From a model for oriented boxes: the box is turned clockwise about its centre by this many radians. */
  angle?: number;
  /** The points of a pose, from a model that finds those. */
  keypoints?: Keypoint[];
  /** The object's pixels, from a model that segments. */
  mask?: Mask;
}

/** Gives a box's corners clockwise, from the one that is at the top left before the box is turned. */
export function cornersOf({ x, y, width, height, angle = 0 }: Detection): Keypoint[] {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [-1, 1, 1, -1].map((side, corner) => {
    const [across, down] = [(side * width) / 2, ((corner < 2 ? -1 : 1) * height) / 2];
    return { x: x + width / 2 + across * cos - down * sin, y: y + height / 2 + across * sin + down * cos };
  });
}
