// What an Aipp must give, worked out a whole image and a stage at a time from the reference. It shares no code with src.
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const grid = (width, height, at) =>
  Array.from({ length: height }, (_, y) => Array.from({ length: width }, (_, x) => at(x, y)));
const transposed = (image) => grid(image.length, image[0].length, (x, y) => image[x][y]);
const channelOf = (given, channel, usual) => (Array.isArray(given) ? given[channel] : given) ?? usual;
const toEven = (value) => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));

export const FORMATS = ["NV12", "NV21", "I420", "YUYV", "RGB", "BGR", "RGBA", "BGRA", "ARGB", "ABGR", "GRAY"];
export const isYuv = (format) => FORMATS.indexOf(format) < 4;

/** The size of a frame, the bytes in a row of its first plane, and where each pixel's components are. */
export function layoutOf({ format, width, height, ...given }) {
  const [pairs, rows] = [Math.ceil(width / 2), given.heightStride ?? height];
  const rowBytes = format === "YUYV" ? 4 * pairs : isYuv(format) || format === "GRAY" ? width : width * format.length;
  const { stride = rowBytes } = given;
  const luma = stride * rows;
  const { chromaStride = format === "I420" ? Math.ceil(stride / 2) : Math.max(stride, 2 * pairs) } = given;
  const chroma = chromaStride * Math.ceil(rows / 2);
  function places(x, y) {
    const [row, chromaRow, pair] = [y * stride, luma + Math.floor(y / 2) * chromaStride, Math.floor(x / 2)];
    if (format === "GRAY") return [row + x, row + x, row + x];
    if (format === "NV12") return [row + x, chromaRow + 2 * pair, chromaRow + 2 * pair + 1];
    if (format === "NV21") return [row + x, chromaRow + 2 * pair + 1, chromaRow + 2 * pair];
    if (format === "I420") return [row + x, chromaRow + pair, chromaRow + chroma + pair];
    if (format === "YUYV") return [row + 2 * x, row + 4 * pair + 1, row + 4 * pair + 3];
    return [..."RGB"].map((letter) => row + x * format.length + format.indexOf(letter));
  }
  return { size: luma + ({ NV12: 1, NV21: 1, I420: 2 }[format] ?? 0) * chroma, rowBytes, places };
}

function converted(pixel, { format, swapRbUv, csc }) {
  const [a, b, c] = pixel;
  const swapped = !swapRbUv ? pixel : isYuv(format) ? [a, c, b] : [c, b, a];
  if (!csc) return format === "GRAY" ? [a] : swapped;
  return [0, 1, 2].map((row) => {
    const terms = swapped.map(
      (value, at) => csc.matrix[3 * row + at] * (value - (isYuv(format) ? csc.inputBias[at] : 0)),
    );
    return clamp(
      Math.floor((terms[0] + terms[1] + terms[2] + 128) / 256) + (isYuv(format) ? 0 : csc.outputBias[row]),
      0,
      255,
    );
  });
}

/** Resizes `length` pixels from `start` in each row. Weights are in 2048ths. */
function bilinearRows(image, size, [start, length], finish) {
  const last = (image[0].length - 1) * 2048;
  return grid(size, image.length, (x, y) => {
    const position = Math.round(clamp((((2 * x + 1) * length - size) * 1024) / size + start * 2048, 0, last));
    const [first, weight] = [Math.floor(position / 2048), position % 2048];
    return image[y][first].map((value, c) =>
      finish(value * (2048 - weight), weight && image[y][first + 1][c] * weight),
    );
  });
}

const KERNELS = {
  antialias: [1, (d) => Math.max(1 - d, 0)],
  bicubic: [2, (d) => (d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((-0.5 * d + 2.5) * d - 4) * d + 2 : 0)],
};

function filteredRows(image, size, [start, length], [support, kernel]) {
  const scale = length / size;
  const stretch = Math.max(scale, 1);
  const taps = Array.from({ length: size }, (_, x) => {
    const centre = clamp(start + (x + 0.5) * scale, 0, image[0].length);
    const [first, end] = [-1, 1].map((way) =>
      clamp(Math.trunc(centre + way * support * stretch + 0.5), 0, image[0].length),
    );
    const raw = Array.from({ length: end - first }, (_, at) => kernel(Math.abs((first + at - centre + 0.5) / stretch)));
    const total = raw.reduce((a, b) => a + b);
    return raw.map((weight, at) => [first + at, Math.sign(weight) * Math.round(Math.abs(weight / total) * 2 ** 22)]);
  });
  return grid(size, image.length, (x, y) =>
    image[0][0].map((_, c) =>
      clamp(Math.round(taps[x].reduce((sum, [at, weight]) => sum + image[y][at][c] * weight, 0) / 2 ** 22), 0, 255),
    ),
  );
}

function resized(image, { width, height, filter = "bilinear" }, window = {}) {
  const [xs, ys] = [
    [window.x ?? 0, window.width ?? image[0].length],
    [window.y ?? 0, window.height ?? image.length],
  ];
  if (filter !== "bilinear")
    return transposed(
      filteredRows(transposed(filteredRows(image, width, xs, KERNELS[filter])), height, ys, KERNELS[filter]),
    );
  const across = bilinearRows(image, width, xs, (a, b) => Math.floor((a + b) / 16));
  return transposed(
    bilinearRows(transposed(across), height, ys, (a, b) =>
      Math.round((Math.floor(a / 2 ** 16) + Math.floor(b / 2 ** 16)) / 4),
    ),
  );
}

/** Where in the frame the centre of a pixel is, in a grid of this size over the crop. */
function centreOf({ x, y, width, height, angle = 0 }, size, column, row) {
  const [u, v] = [((column + 0.5) / size.width - 0.5) * width, ((row + 0.5) / size.height - 0.5) * height];
  return [
    x + width / 2 + u * Math.cos(angle) - v * Math.sin(angle),
    y + height / 2 + u * Math.sin(angle) + v * Math.cos(angle),
  ];
}

/** This is in real numbers, so the kernels' 2048ths can differ from it by a level. */
function upright(image, crop, size, [support, kernel]) {
  const tapsAt = (centre, count) => {
    const at = clamp(centre - 0.5, 0, count - 1);
    const near = Array.from({ length: 2 * support }, (_, tap) => Math.floor(at) + 1 - support + tap);
    return near.map((pixel) => [clamp(pixel, 0, count - 1), kernel(Math.abs(pixel - at))]);
  };
  return grid(size.width, size.height, (column, row) => {
    const [x, y] = centreOf(crop, size, column, row);
    const taps = tapsAt(y, image.length).flatMap(([top, down]) =>
      tapsAt(x, image[0].length).map(([left, across]) => [image[top][left], across * down]),
    );
    return image[0][0].map((_, c) =>
      clamp(Math.round(taps.reduce((sum, [pixel, weight]) => sum + pixel[c] * weight, 0)), 0, 255),
    );
  });
}

/** A pixel that is outside the frame is undefined. */
function cropped(frame, { crop = { x: 0, y: 0, width: frame[0].length, height: frame.length }, resize }) {
  const { x, y, width, height, angle } = crop;
  const size = resize ?? { width: Math.round(width), height: Math.round(height) };
  const isInside = (left, top) => left >= 0 && top >= 0 && left < frame[0].length && top < frame.length;
  if (
    !angle &&
    [x, y, width, height].every(Number.isInteger) &&
    isInside(x, y) &&
    isInside(x + width - 1, y + height - 1)
  )
    return resized(
      grid(width, height, (column, row) => frame[y + row][x + column]),
      size,
    );
  const { filter = "bilinear" } = size;
  const ownSize = { width: Math.max(Math.round(width), size.width), height: Math.max(Math.round(height), size.height) };
  const image = !angle
    ? resized(frame, size, crop)
    : filter === "bilinear"
      ? upright(frame, crop, size, KERNELS.antialias)
      : resized(upright(frame, crop, ownSize, KERNELS[filter]), size);
  return grid(size.width, size.height, (column, row) =>
    isInside(...centreOf(crop, size, column, row).map((at) => at + 1e-6)) ? image[row][column] : undefined,
  );
}

const RANGES = { uint8: [0, 255], int8: [-128, 127], uint16: [0, 65535], int16: [-32768, 32767] };
const half = (value) => Math.f16round(value);
const finiteHalf = (value) => half(clamp(value, -65504, 65504));

function storedAs(value, { dtype, quantization: { scale, zeroPoint } = { scale: 1, zeroPoint: 0 } }) {
  if (dtype === "float16") return finiteHalf(value);
  if (dtype === "float32") return Math.fround(value);
  return clamp(toEven(Math.fround(Math.fround(value) / Math.fround(scale))) + zeroPoint, ...RANGES[dtype]) + 0;
}

function normalised(level, c, item, output) {
  const [mean, min, factor] = [channelOf(item.mean, c, 0), channelOf(item.min, c, 0), channelOf(item.varReci, c, 1)];
  const f = Math.fround;
  const isPlain = [0, 1, 2].every(
    (at) => !channelOf(item.mean, at) && !channelOf(item.min, at) && channelOf(item.varReci, at, 1) === 1,
  );
  if (isPlain && output.quantization && output.dtype.endsWith("8")) return level + RANGES[output.dtype][0];
  if (output.dtype === "float16") return half(half(half(level - mean) - finiteHalf(min)) * finiteHalf(factor));
  if (output.dtype === "float32" || output.quantization)
    return storedAs(f(f(level - f(mean)) - f(min)) * f(factor), output);
  return storedAs(output.dtype === "int8" ? level - mean : level, output);
}

function itemImage(bytes, item, output) {
  const { places } = layoutOf(item);
  const frame = grid(item.width, item.height, (x, y) =>
    converted(
      places(x, y).map((at) => bytes[at]),
      item,
    ),
  );
  const image = cropped(frame, item);
  const pad = { top: 0, bottom: 0, left: 0, right: 0, value: 0, ...item.padding };
  const border = frame[0][0].map((_, c) =>
    pad.color === undefined ? storedAs(pad.value, output) : normalised(channelOf(pad.color, c), c, item, output),
  );
  return grid(
    pad.left + image[0].length + pad.right,
    pad.top + image.length + pad.bottom,
    (x, y) => image[y - pad.top]?.[x - pad.left]?.map((level, c) => normalised(level, c, item, output)) ?? border,
  );
}

/** `frames` has one frame, or one for each item. The options follow Ascend's rules, and a csc is a matrix with both biases. Returns plain numbers. */
export function referenceFor(frames, options, output) {
  const images = (options.items ?? frames.map(() => ({}))).map((item, at) =>
    itemImage(frames[at % frames.length], { ...options, ...JSON.parse(JSON.stringify(item)) }, output),
  );
  const [n, h, w, c] = [images.length, images[0].length, images[0][0].length, images[0][0][0].length];
  const values = images.flatMap((image) => {
    const pixels = image.flat();
    if (output.layout === "NCHW") return pixels[0].flatMap((_, channel) => pixels.map((pixel) => pixel[channel]));
    return pixels.flatMap((pixel) => (output.layout === "NHWC" ? pixel : [...pixel, 0, 0, 0].slice(0, 4)));
  });
  return { shape: output.layout === "NHWC" ? [n, h, w, c] : [n, c, h, w], values };
}
