// ncnn's blobs have no types, so what each holds is told by the layers around it.
import { type Layer, settingOf, withSetting } from "./layers.ts";

/** These only move the values of their first input. Any other input gives them sizes. */
const MOVES_FIRST =
  /^(Split|DeepCopy|Packing|Reshape|Flatten|Squeeze|ExpandDims|Permute|Crop|Slice|Tile|Flip|Padding)$/;
const MOVES_ALL = /^(Concat|CopyTo|Noop)$/;
const READS_INTEGERS = /^(Embed|Dequantize|Requantize)$/;
/** As Crop's first setting, it makes the second input the region. */
const REGION_IS_INPUT = -233;
/** The id of a setting that any layer can have, and its bits that turn features off. */
const [FEATURES_OFF, FLOAT16, BFLOAT16, VULKAN] = [31, 0b11, 0b100, 0b10000];
/** The ids of Cast's settings, and its code for float32. */
const [CAST_FROM, CAST_TO, FLOAT32] = [0, 1, 1];

function integerInputs(layer: Layer): readonly string[] {
  if (layer.type === "Crop" && settingOf(layer, 0) === REGION_IS_INPUT) return layer.inputs.slice(1);
  return READS_INTEGERS.test(layer.type) ? layer.inputs : [];
}

/** The blobs between which the layer moves values unchanged. */
function blobsOfOneType({ type, inputs, outputs }: Layer): string[] {
  if (MOVES_FIRST.test(type)) return [...inputs.slice(0, 1), ...outputs];
  return MOVES_ALL.test(type) ? [...inputs, ...outputs] : [];
}

export function findIntegerBlobs(layers: readonly Layer[]): Set<string> {
  const integers = new Set(layers.flatMap(integerInputs));
  if (integers.size === 0) return integers;
  const groupsOf = new Map<string, string[][]>(layers.flatMap(({ outputs }) => outputs.map((blob) => [blob, []])));
  for (const group of layers.map(blobsOfOneType)) for (const blob of group) groupsOf.get(blob)?.push(group);
  // Each group is emptied as it is visited, which keeps the time linear.
  for (const blob of integers)
    for (const group of groupsOf.get(blob) ?? []) for (const other of group.splice(0)) integers.add(other);
  return integers;
}

/** A port is float32 even where a Cast reads or gives a narrower type, whose values float32 holds exactly. */
export function castAtPorts(layers: readonly Layer[], results: Map<string, string>, newName: () => string): Layer[] {
  const fed = new Set(layers.flatMap(({ type, outputs }) => (type === "Input" ? outputs : [])));
  return layers.flatMap((layer) => {
    if (layer.type !== "Cast") return [layer];
    const cast = fed.has(layer.inputs[0]) ? withSetting(layer, CAST_FROM, FLOAT32) : layer;
    const [type, [result]] = [settingOf(layer, CAST_TO) ?? 0, layer.outputs];
    if (!(type > FLOAT32 && results.has(result))) return [cast];
    const widened = newName();
    results.set(result, widened);
    const settings = [`${CAST_FROM}=${type}`, `${CAST_TO}=${FLOAT32}`];
    return [cast, { type: "Cast", name: widened, inputs: [result], outputs: [widened], settings }];
  });
}

/** In bfloat16, the pinned ncnn gives wrong values from these, or crashes. */
function breaksInBfloat16(layer: Layer): boolean {
  const [outputs = 0, width = 0, height = width, weights = 0, groups = 1] = [0, 1, 11, 6, 7].map((id) =>
    settingOf(layer, id),
  );
  if (/^(C|Dec)onvolutionDepthWise$/.test(layer.type)) return groups !== outputs || weights !== groups * width * height;
  return /^(DeformableConv2D|Cast)$/.test(layer.type) || (layer.type === "Scale" && layer.inputs.length > 1);
}

/** At a lower precision ncnn would round integers as if they were floats, and give attention's cache in 16 bits. */
export function limitPrecision(layer: Layer, integers: ReadonlySet<string>): Layer {
  const hasCache = layer.type === "MultiHeadAttention" && layer.outputs.length > 1;
  const isExact = hasCache || layer.inputs.some((blob) => integers.has(blob));
  const features = isExact ? FLOAT16 | BFLOAT16 | VULKAN : breaksInBfloat16(layer) ? BFLOAT16 : 0;
  return features ? withSetting(layer, FEATURES_OFF, (settingOf(layer, FEATURES_OFF) ?? 0) | features) : layer;
}
