// Turns a DB (differentiable binarisation) detector's map into a tilted box for each line of text.

/** `angle` turns the box about its centre, clockwise and in radians. */
export interface TextBox {
  x: number;
  y: number;
  width: number;
  height: number;
  angle: number;
}

type Point = readonly [x: number, y: number];

/** A pixel above this probability is text. */
const IS_TEXT = 0.3;
/** In pixels. A thinner patch is noise. */
const THINNEST = 3;
/** The map marks only a line's core. Each side lies this many times the core's area over its perimeter further out. */
const GROWTH = 1.6;

/** Gives the centres of the pixels in each connected patch of text, from the top down. */
function* patchesOf(map: Float32Array, width: number): Generator<Point[]> {
  const isLeft = Uint8Array.from(map, (probability) => Number(probability > IS_TEXT));
  for (let seed = isLeft.indexOf(1); seed >= 0; seed = isLeft.indexOf(1, seed)) {
    const patch = [seed];
    isLeft[seed] = 0;
    for (const at of patch) {
      const column = at % width;
      for (const next of [at - width, at + width, column > 0 ? at - 1 : at, column < width - 1 ? at + 1 : at]) {
        if (!isLeft[next]) continue;
        isLeft[next] = 0;
        patch.push(next);
      }
    }
    yield patch.map((at) => [(at % width) + 0.5, Math.floor(at / width) + 0.5]);
  }
}

/** The direction in which the points spread most, within a quarter turn of the horizontal. */
function directionOf(points: Point[]): number {
  const mean = (of: (point: Point) => number) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x0, y0] = [mean(([x]) => x), mean(([, y]) => y)];
  return (
    Math.atan2(
      2 * mean(([x, y]) => (x - x0) * (y - y0)),
      mean(([x, y]) => (x - x0) ** 2 - (y - y0) ** 2),
    ) / 2
  );
}

function boxAround(points: Point[], angle: number): TextBox {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const [along, across] = [points.map(([x, y]) => x * cos + y * sin), points.map(([x, y]) => y * cos - x * sin)].map(
    (values) => {
      const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
      return { middle: (least + most) / 2, size: most - least + 1 };
    },
  );
  const [x, y] = [along.middle * cos - across.middle * sin, along.middle * sin + across.middle * cos];
  return { x: x - along.size / 2, y: y - across.size / 2, width: along.size, height: across.size, angle };
}

/** The boxes are in the map's pixels. */
export function* textBoxesOf(map: Float32Array, mapWidth: number): Generator<TextBox> {
  for (const patch of patchesOf(map, mapWidth)) {
    const tilted = boxAround(patch, directionOf(patch));
    // A lone character has no direction of its own.
    const { x, y, width, height, angle } = tilted.width < 2 * tilted.height ? boxAround(patch, 0) : tilted;
    if (Math.min(width, height) < THINNEST) continue;
    const margin = (GROWTH * width * height) / (2 * (width + height));
    yield { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin, angle };
  }
}
