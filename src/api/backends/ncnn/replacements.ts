// Replaces the ncnn layers that would not serve as they are with others that compute the same.
import { type Layer, settingOf, withSetting } from "./layers.ts";

/** The ids of SDPA's settings. */
const [HAS_MASK, HAS_CACHE] = [5, 7];
/** The id of one of Pooling's. */
const IS_GLOBAL = 4;
const KEEPS_VECTOR = /^(Split|InnerProduct|BatchNorm|ReLU|Clip|Sigmoid|Swish|HardSigmoid|HardSwish|GELU|Mish|Dropout)$/;
/** InnerProduct's id for each of Convolution's: outputs, bias, weights, the activation, and features that are off. */
const PRODUCT_IDS = new Map([
  [0, 0],
  [5, 1],
  [6, 2],
  [9, 9],
  [10, 10],
  [-23310, -23310],
  [31, 31],
]);

/** Whether a convolution is 1 by 1, with float weights of its own. */
function isPlainPointwise(layer: Layer): boolean {
  const [width, height = width, isQuantized, hasGivenWeights] = [1, 11, 8, 19].map((id) => settingOf(layer, id));
  return width === 1 && height === 1 && !isQuantized && !hasGivenWeights;
}

/** SDPA keeps its cache in tiles that reach past the blob's shape, so no tensor can hold it. Concat's is plain. */
function openCache(layer: Layer): Layer[] {
  const { type, name, inputs, outputs } = layer;
  const firstCache = settingOf(layer, HAS_MASK) ? 4 : 3;
  if (type !== "SDPA" || !settingOf(layer, HAS_CACHE) || inputs.length !== firstCache + 2 || outputs.length !== 3)
    return [layer];
  const [result, ...caches] = outputs;
  const joins = caches.map((cache, at) => ({
    type: "Concat",
    name,
    inputs: [inputs[firstCache + at], inputs[1 + at]],
    outputs: [cache],
    settings: ["0=-2"],
  }));
  const attended = [inputs[0], ...caches, ...inputs.slice(3, firstCache)];
  return [...joins, withSetting({ ...layer, inputs: attended, outputs: [result] }, HAS_CACHE, 0)];
}

/** For a convolution of a vector, ncnn builds an inner product in every run, and warns each time. */
function replaceVectorConvolutions(layers: readonly Layer[]): Layer[] {
  const vectors = new Set<string>();
  return layers.map((layer) => {
    const { type, inputs, outputs, settings } = layer;
    const takesVector = inputs.length === 1 && vectors.has(inputs[0]);
    const isProduct = takesVector && type === "Convolution" && isPlainPointwise(layer);
    const isPooled = type === "Pooling" && settingOf(layer, IS_GLOBAL);
    if (isProduct || isPooled || type === "Flatten" || (takesVector && KEEPS_VECTOR.test(type)))
      for (const blob of outputs) vectors.add(blob);
    if (!isProduct) return layer;
    const renumbered = settings.flatMap((setting) => {
      const id = PRODUCT_IDS.get(Number.parseInt(setting, 10));
      return id === undefined ? [] : [id + setting.slice(setting.indexOf("="))];
    });
    return { ...layer, type: "InnerProduct", settings: renumbered };
  });
}

export function replaceLayers(layers: readonly Layer[]): Layer[] {
  return replaceVectorConvolutions(layers).flatMap(openCache);
}
