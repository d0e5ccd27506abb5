// Outputs of our own making, with the statistics of real detectors': every cell has a box, and most are background.
import { Tensor } from "../../src/mod.ts";

const range = (length, make) => Array.from({ length }, (_, index) => make(index));

function randomFrom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Gives a tensor [1, rows, fields], or [1, fields, rows] if it is turned. */
export function tableOf(rows, turned = false) {
  const [count, fields] = [rows.length, rows[0].length];
  const table = Tensor.alloc("float32", turned ? [1, fields, count] : [1, count, fields]);
  const { data } = table;
  for (const [index, row] of rows.entries())
    for (const [field, value] of row.entries()) data[turned ? field * count + index : index * fields + field] = value;
  return table;
}

/** Gives the fields of a detection that follow its classes, with its coordinates divided by `unit`. */
function extrasOf({ keypoints = [], angle, weights = [] }, unit) {
  const points = keypoints.flatMap(({ x, y, score }) => [x / unit.width, y / unit.height, score ?? []].flat());
  return [...points, angle ?? [], ...weights].flat();
}

/**
 * Gives YOLO's table for an input of `size`. `objects` are detections, with `weights` for a mask. The background's rows
 * have the same extras as `like`. A `sparse` table has zeros instead of a background, as one that is typed in does.
 */
export function yoloTable(options) {
  const { version, size, classCount, objects, like = objects[0] ?? {}, fractions, sparse, seed = 1 } = options;
  const { turned = version === 8 } = options;
  const random = randomFrom(seed);
  const unit = fractions ? size : { width: 1, height: 1 };
  const boxOf = ({ x, y, width, height }) => [
    (x + width / 2) / unit.width,
    (y + height / 2) / unit.height,
    width / unit.width,
    height / unit.height,
  ];
  function backgroundAt(centreX, centreY, stride) {
    const [width, height] = [stride * (1 + 3 * random()), stride * (1 + 3 * random())];
    const box = { x: centreX - width / 2, y: centreY - height / 2, width, height };
    const pointNear = ({ score }) => ({
      x: box.x + width * random(),
      y: box.y + height * random(),
      score: score === undefined ? undefined : random(),
    });
    const extras = {
      keypoints: like.keypoints?.map(pointNear),
      angle: like.angle === undefined ? undefined : 1.5 * random(),
      weights: like.weights?.map(() => 2 * random() - 1),
    };
    const likely = Math.floor(random() * classCount);
    const quiet = () => 1e-3 * random();
    const classes = range(classCount, (index) => (version === 5 && index === likely ? 0.1 + 0.8 * random() : quiet()));
    return [...boxOf(box), ...(version === 5 ? [quiet()] : []), ...classes, ...extrasOf(extras, unit)];
  }
  const rows = [8, 16, 32].flatMap((stride) => {
    const [across, down] = [size.width / stride, size.height / stride];
    return range(across * down * (version === 5 ? 3 : 1), (cell) => {
      const row = backgroundAt(
        ((cell % across) + 0.5) * stride,
        ((Math.floor(cell / across) % down) + 0.5) * stride,
        stride,
      );
      return sparse ? row.fill(0) : row;
    });
  });
  for (const [index, object] of objects.entries()) {
    const share = version === 5 ? Math.sqrt(object.score) : object.score;
    const classes = range(classCount, (at) => (at === object.classIndex ? share : 0));
    rows[5 + 7 * index] = [...boxOf(object), ...(version === 5 ? [share] : []), ...classes, ...extrasOf(object, unit)];
  }
  return tableOf(rows, turned);
}

/** Gives the rows of a detector that chooses its own boxes, padded with zeros. */
export function endToEndRows(objects, { unit = { width: 1, height: 1 }, count = 300 } = {}) {
  const rows = objects.map((object) => {
    const { x, y, width, height, score, classIndex, angle } = object;
    const box = angle === undefined ? [x, y, x + width, y + height] : [x + width / 2, y + height / 2, width, height];
    const scaled = box.map((value, field) => value / (field % 2 ? unit.height : unit.width));
    return [...scaled, score, classIndex, ...extrasOf(object, unit)];
  });
  return tableOf([...rows, ...range(count - rows.length, () => rows[0].map(() => 0))]);
}

/** Rounds every number, so that results can be compared whole. */
export function rounded(value) {
  const round = (_, field) => (typeof field === "number" ? Number(field.toFixed(3)) + 0 : field);
  return JSON.parse(JSON.stringify(value, round));
}
