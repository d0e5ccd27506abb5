// Small ncnn networks for the tests, and one for each kind of layer that shapes can harm.
import { Tensor } from "../../../../src/mod.ts";
import { float, node, writeModel } from "../../../support/models.ts";
import { wave } from "../../../support/tflite-net.ts";

export const netOf = (...layers) => Buffer.from(["7767517", `${layers.length} ${layers.length}`, ...layers].join("\n"));

const countOf = (shape) => shape.reduce((a, b) => a * b, 1);
const shapeOf = (text) => text.split("x").map(Number);
export const waves = (shape, seed = 0) =>
  Tensor.from(
    Float32Array.from({ length: countOf(shape) }, (_, at) => wave(at, seed)),
    shape,
  );

/** `sizes` has each weight's shape. A "+" first marks one that starts with a word for its type, here float32. */
function readWeights(sizes) {
  return (sizes.match(/\S+/g) ?? []).map((size, seed) => {
    const shape = shapeOf(size.replace("+", ""));
    return { shape, isTagged: size[0] === "+", data: waves(shape, seed).data.map((value) => 0.55 + value / 2) };
  });
}

export const weightsOf = (sizes) =>
  Buffer.concat(
    readWeights(sizes).flatMap(({ isTagged, data }) => [Buffer.alloc(isTagged ? 4 : 0), Buffer.from(data.buffer)]),
  );

const equation = (text) => `-23300=${[text.length, ...Buffer.from(text)]}`;
const FOUR_BY_FOUR = "+4x4 4 +4x4 4 +4x4 4 +4x4 4";

/**
 * Each has a layer, its weights, shapes that it takes and shapes that it must refuse, and perhaps the ONNX operator
 * that does the same with those weights. A set of shapes has one for each input, without the batch.
 */
// biome-ignore format: a row for each layer
const ROWS = [
  ["Convolution 0=4 1=3 5=1 6=108", "+4x3x3x3 4", "3x5x6 3x3x3", "2x5x6 3x2x6 3x5x2 3x2x5x6 5x6", "Conv"],
  ["Convolution 0=8 1=3 11=2 2=2 3=3 4=1 15=0 6=384", "+8x8x2x3", "8x4x7", "8x4x3 16x4x7", "Conv", { dilations: [2, 2], strides: [3, 3], pads: [1, 1, 1, 0] }],
  ["Convolution 0=2 1=3 3=2 4=-233 6=18", "+2x1x3x3", "1x1x1 1x4x5 3x5", "2x4x4 4x5"],
  ["Convolution 0=4 1=1 11=3 3=2 4=-233 6=48", "+48", "4x6x5", "4x5x6"],
  ["Convolution 0=3 1=1 6=12", "+12", "4 4x2x2", "5 8"],
  ["Convolution 0=8 1=3 6=576 8=1", "+576 8 1", "8x4x5", "4x4x5"],
  ["Convolution 0=2 1=2 5=1 19=1", "", "3x4x5,2x3x2x2,2", "4x4x5,2x3x2x2,2 3x4x5,2x3x2x2,1 3x1x5,2x3x2x2,2"],
  ["ConvolutionDepthWise 0=8 1=3 4=1 6=72 7=8", "+8x1x3x3", "8x1x4", "4x4x4 16x4x4", "Conv", { group: 8, pads: [1, 1, 1, 1] }],
  ["ConvolutionDepthWise 0=4 1=2 6=48 7=2", "+4x3x2x2", "6x3x4", "4x3x4 6x1x4", "Conv", { group: 2 }],
  ["ConvolutionDepthWise 0=4 1=2 7=2 19=1", "", "6x3x4,4x3x2x2", "3x3x4,4x3x2x2"],
  ["Convolution1D 0=4 1=3 3=2 6=48", "+4x4x3", "4x7", "3x7 4x2 2x4x7", "Conv", { strides: [2] }],
  ["Convolution1D 0=2 1=3 19=1", "", "4x7,2x4x3", "3x7,2x4x3"],
  ["ConvolutionDepthWise1D 0=4 1=3 6=12 7=4", "+4x1x3", "4x5", "2x5 4x2", "Conv", { group: 4 }],
  ["Convolution3D 0=2 1=2 21=3 6=72", "+2x3x3x2x2", "3x3x2x4", "3x2x2x4 2x3x2x4 3x2x4", "Conv"],
  ["ConvolutionDepthWise3D 0=2 1=2 6=16 7=2", "+2x1x2x2x2", "2x2x3x4", "4x2x3x4", "Conv", { group: 2 }],
  ["Deconvolution 0=1 1=2 3=2 4=1 6=16", "+4x1x2x2", "4x2x3", "3x2x3 4x1x3 4x1x2x3", "ConvTranspose", { strides: [2, 2], pads: [1, 1, 1, 1] }],
  ["Deconvolution 0=2 1=3 3=2 4=-233 20=6 6=54", "+54", "3x3x3", "3x2x3"],
  ["Deconvolution 0=2 1=2 28=1", "", "3x4x5,3x2x2x2", "2x4x5,3x2x2x2"],
  ["DeconvolutionDepthWise 0=4 1=2 6=16 7=4", "+4x1x2x2", "4x2x3", "8x2x3", "ConvTranspose", { group: 4 }],
  ["DeconvolutionDepthWise 0=4 1=2 7=2 28=1", "", "6x2x3,6x2x2x2", "4x2x3,6x2x2x2"],
  ["Deconvolution1D 0=1 1=2 6=6", "+3x1x2", "3x4", "2x4", "ConvTranspose"],
  ["DeconvolutionDepthWise1D 0=2 1=2 7=2 28=1", "", "2x4,2x1x2", "4x4,2x1x2"],
  ["Deconvolution3D 0=1 1=2 6=24", "+3x1x2x2x2", "3x1x2x3", "2x1x2x3", "ConvTranspose"],
  ["DeconvolutionDepthWise3D 0=2 1=2 6=16 7=2", "+16", "2x1x2x3", "4x1x2x3"],
  ["DeformableConv2D 0=2 1=2 6=24", "+24", "3x3x4,8x2x3,4x2x3", "2x3x4,8x2x3,4x2x3 3x3x4,8x2x2,4x2x3 3x3x4,8x2x3,2x2x3"],
  ["Pooling 0=0 1=3 2=1 5=1", "", "4x3x5", "4x2x5 4x2x3x5", "MaxPool", { kernel_shape: [3, 3] }],
  ["Pooling 0=1 1=3 2=2 3=1", "", "8x1x5 3x4x4", "8x2x4x4"],
  ["Pooling 0=0 1=3 2=2 5=2", "", "4x1x2", "8"],
  ["Pooling 0=0 1=3 11=1 2=2 5=3", "", "4x5x6", "4x6x6"],
  ["Pooling 0=1 4=1", "", "4x3x5", "4x2x3x5 4x5"],
  ["Pooling 0=1 7=1 8=3", "", "4x2x5", "4x2x3x5"],
  ["Pooling1D 0=0 1=3 5=1", "", "4x5", "4x2 2x4x5", "MaxPool", { kernel_shape: [3] }],
  ["Pooling3D 0=0 1=2 5=1", "", "4x2x3x2", "4x1x3x2", "MaxPool", { kernel_shape: [2, 2, 2] }],
  ["Unfold 1=3", "", "2x3x4", "2x2x4"],
  ["Fold 1=2 20=3 21=4", "", "8x6", "8x5 6x6"],
  ["Spectrogram 0=8 1=1", "", "5 12", "4 2x12"],
  ["InverseSpectrogram 0=4 1=1", "", "3x4x2 4x4x2", "2x4x2 3x4x1"],

  ["BatchNorm 0=4", "4 4 4 4", "4 4x3 4x2x3 4x2x1x3", "3 3x4 8x2x3"],
  ["GroupNorm 0=2 1=4", "4 4", "4x3 4x2x3", "2x2x3 8x2x3"],
  ["Bias 0=3", "3", "3x2x2", "4x2x2 3"],
  ["InstanceNorm 0=3 1=0.00001", "3 3", "3x2x3", "4x2x3", "InstanceNormalization"],
  ["Normalize 3=4", "4", "4x2x3", "8x2x3"],
  ["PReLU 0=4", "4", "4 4x2x3", "5x2x3"],
  ["PReLU 0=1", "1", "4 5x2x3", ""],
  ["Quantize 0=3", "3", "3x2x3", "4x2x3"],
  ["Scale 0=4 1=1", "4 4", "4 4x2x3", "3x2x3"],
  ["Scale 0=-233", "", "3x2x3,3 4x2x3,4x1x1", "3x2x3,2 3x2x3,3x1x1"],
  ["LayerNorm 0=6 1=0.001", "6 6", "6 4x6 2x4x6", "5 4x5 2x4x5"],
  ["RMSNorm 0=6", "6", "4x2x3 2x1x2x3", "4x2x4 2x3"],
  ["LRN 1=3", "", "4x2x3", "4x2x2x3"],
  ["Softmax 0=2 1=1", "", "4x2x3 4x2x2x3", "4x3"],
  ["CumulativeSum 0=-3", "", "4x2x3", "4x3"],
  ["ShuffleChannel 0=2", "", "8x2x3", "3x2x3"],
  ["RotaryEmbed", "", "2x3x4,3x2,3x2 2x3x4,5x4,5x4", "2x3x4,2x2,2x2 2x3x4,3x1,3x1 2x3x3,3x1,3x1"],
  ["BinaryOp 0=1", "", "4x2x3,4x2x3 4x1x3,1x2x1", "4x2x3,4x3x2 4x2x3,2x2x3", "Sub"],
  ["BinaryOp 0=2", "", "4x2x3,4 4x2x3,3 4x2,4x2x3 8x2x3x2,8x2x3", "4x2x3,2 4x2x3,2x3"],
  ["Eltwise 0=1", "", "4x2x3,4x2x3,4x2x3 4,4x1x1,4", "4x2x3,4x3x2,4x2x3 4x2x3,4x2x3,4x1x1 3,3x1x1,3"],

  ["InnerProduct 0=2 2=24", "+24", "12 5x12 3x2x2 4x3", "11 5x11 3x2x3"],
  ["InnerProduct 0=2 2=16 8=1", "+16 2 1", "8 4x8", "16"],
  ["MatMul", "", "3x4,4x2 2x3x4,1x4x2 2x1x3x4,1x3x4x2", "3x4,3x2 2x3x4,3x4x2", "MatMul"],
  ["MatMul 0=1", "", "4,4 3x4,4 4,2x3x4 2x3x2x4,3x5x4", "4,3 3x4,4x2 2x3x2x4,2x5x4"],
  ["Gemm 3=1 5=1 6=1 8=2 9=4 10=4", "+8 +2", "3x4 8x4 3x1x4", "3x5 2x3x4"],
  ["Gemm 2=1", "", "4x3,4x2,2 4x3,4x2,3x1 4x3,4x2,3x2", "3x4,4x2,2 4x3,4x2,4 4x3,4x2,2x2"],
  ["Gemm 4=1 6=1 7=2 8=3 9=4 10=3", "+8 +6", "4x3", "4x4 3x3"],
  [`Einsum ${equation("ik,kj->ij")}`, "", "3x4,4x2", "3x4,3x2 3x4,2x4x2"],
  [`Einsum ${equation("ii")}`, "", "3x3", "4x3"],
  ["RNN 0=2 1=6", "+6 +2 +4", "4x3 3", "4x2 2x4x3"],
  ["GRU 0=2 1=36 2=2", "+36 +16 +24", "4x3,2x2", "4x4,2x2 4x3,1x2"],
  ["LSTM 0=2 1=36 3=3", "+36 +12 +24 +6", "4x3,2,3 4x3,1x2,1x3", "4x2,2,3 4x3,2,2"],
  ["MultiHeadAttention 0=4 1=2 2=16", FOUR_BY_FOUR, "3x4 8x4", "3x5 2x3x4"],
  ["MultiHeadAttention 0=4 1=2 2=16 5=1", FOUR_BY_FOUR, "3x4,5x4,5x4,3x5 3x4,5x4,5x4,2x3x5 3x4,5x4,5x4,1x5", "3x4,5x4,4x4,3x5 3x4,5x4,5x4,5x3 3x4,5x4,5x4,3x3x5"],
  ["SDPA 5=1", "", "4x3x2,2x5x2,2x5x3,3x5", "4x3x2,3x5x2,3x5x3,3x5 4x3x2,2x5x3,2x5x3,3x5 4x3x2,2x5x2,2x4x3,3x5 4x3x2,2x5x2,2x5x3,3x4"],

  ["Concat 0=0", "", "4x2x3,3x2x3 4,3", "4x2x3,4x3x3 4x3,3", "Concat", { axis: 1 }],
  ["Concat 0=-1", "", "4x2x3,4x2x1 8x2x1x3,8x2x1x2", "4x2x3,8x2x3", "Concat", { axis: -1 }],
  ["Slice -23300=2,3,-233 1=1", "", "4x5x2 2x4", "4x3x2 2x2"],
  ["Slice -23300=2,3,1 1=1", "", "4x4x2 2x4", "4x5x2 2x3"],
  ["Slice 2=2,-1 1=0", "", "8x2 3", "2x2"],
  ["Reshape 0=2 1=3 2=4", "", "24 4x6 4x3x2", "4x3x3 4x2x2"],
  ["Reshape 0=4 1=-1", "", "8 3x2x2", "3x3 6"],
  ["Reshape 0=0 1=2 11=0 2=-1", "", "4x2x3", "3x3x3"],
  ['Reshape 6="*(1w,2),//(0h,2),-1"', "", "4x4x2,1x2", "3x3x2,1x2"],
  ["Crop 0=1 1=2 3=2 4=-233 5=-233", "", "4x3x3", "4x2x3 4x3x1"],
  ["Crop -23309=2,-3,1 -23310=2,2147483647,-1 -23311=2,0,2", "", "8x2x4", "2x2x4 8x2x2 8x4"],
  ["Crop 0=1 1=1", "", "4x4x5,4x3x4 4x4x5,2x2", "4x4x5,4x4x4 4x4x5,8x3x4"],
  ['Crop 19="-(0w,1w)" 20="ceil(*(0w,0.9))" 21="-1"', "", "4x5,3", "4x5,11"],
  ["CopyTo -23309=1,1 -23311=1,-1", "", "2x3x4,2x3x3", "2x3x4,2x2x4 2x3x4,3x3x3"],
  ["Padding 0=2 3=1 4=2", "", "4x3x2", "4x2x2 4x3x1 8"],
  ["Padding 0=1 6=4", "4", "4x3x2", "8x3x2"],
  ["Padding 4=1 7=4 8=4", "", "4x3x2 4x2x3x2", "4x2"],
  ["Interp 0=2 1=0.5 2=0.5", "", "4x2x5 4x6", "4x1x5 4x2x4x4"],
  ['Interp 0=1 9="-(0w,2),0h"', "", "4x2x3", "4x2x2"],
  ["Interp 0=3 5=1", "", "4x2x3,3x5", "4x2x2x3,3x5 4x2x3,4x5"],
  ["GridSample 0=1 1=1", "", "4x3x3,2x5x2 4x2x3x3,2x2x5x3", "4x3x3,2x5x3 4x3x3,5x2"],
  ["GridSample 0=2 1=3 3=1", "", "4x3x3,2x5x3", "4x3x3,3x5x2"],
  ["Permute 0=3", "", "4x2x3 4x2x1x3", "4x3"],
  ["PixelShuffle 0=2", "", "8x2x3", "6x2x3", "DepthToSpace", { blocksize: 2, mode: "CRD" }],
  ["Reorg 0=2", "", "3x2x4", "3x1x4"],
  ["GLU 0=1", "", "3x4 3x2x5", "3x1 3x3"],
  ["Flip -23300=1,-3", "", "4x2x3", "4x3"],
  ["Reduction 1=0 -23303=1,2 5=1", "", "4x2x3", "4x3"],
  ["Diag", "", "3 3x4", "2x3x4"],
  ["Flatten", "", "4x2x3", ""],
  ["Squeeze -23303=1,1", "", "4x1x3", ""],
  ["ExpandDims -23303=1,0", "", "4x3", ""],
  ["Tile -23302=2,2,3", "", "4x3", ""],
  ["MVN", "", "4x2x3", ""],
  ["StatisticsPooling 0=1", "", "4x2x3", ""],

  ["PriorBox -23300=1,2.0 9=-233 10=-233", "", "2x2x3,3x8x8", ""],
  ["DetectionOutput 0=3 4=0.1", "", "8,6,2x8", "4,6,2x8 8,4,2x8 8,6,8"],
  ["YoloDetectionOutput 0=1 1=1 -23304=2,1.0,1.0", "", "6x2x3", "5x2x3"],
  ["Yolov3DetectionOutput 0=1 1=1 -23304=2,1.0,1.0 -23305=1,0.0 -23306=1,8.0", "", "6x2x3", "7x2x3"],
  ["Proposal 5=0", "", "18x2x3,36x2x3,3", "9x2x3,36x2x3,3 18x2x3,36x2x2,3 18x2x3,36x2x3,2"],
  ["ROIPooling 0=2 1=2", "", "3x4x4,4", "3x4x4,3"],
  ["PSROIPooling 0=2 1=2 3=1", "", "4x4x4,4", "3x4x4,4"],
];

const setsOf = (text) => (text.match(/\S+/g) ?? []).map((set) => set.split(",").map((shape) => [1, ...shapeOf(shape)]));

function onnxOf(op, attributes, inputs, rank, sizes) {
  const weights = readWeights(sizes).map(({ shape, data }, at) => [`w${at}`, { dtype: "float32", shape, data }]);
  const open = (name) => float(...Array.from({ length: rank }, (_, axis) => `${name}_${axis}`));
  return writeModel({
    inputs: Object.fromEntries(inputs.map((name) => [name, open(name)])),
    outputs: { y0: open("y") },
    nodes: [node(op, [...inputs, ...weights.map(([name]) => name)], ["y0"], attributes)],
    weights: Object.fromEntries(weights),
  });
}

/** `twin` gives the ONNX model for inputs of a rank. */
export const LAYERS = ROWS.map(([layer, sizes, right, wrong, op, attributes]) => {
  const [, type, settings] = /^(\w+)(.*)/.exec(layer);
  const inputs = setsOf(right)[0].map((_, at) => `x${at}`);
  const outputs = type === "Slice" ? ["y0", "y1"] : ["y0"];
  const line = [type, "it", inputs.length, outputs.length, ...inputs, ...outputs].join(" ") + settings;
  const lines = [...inputs.map((name) => `Input ${name} 0 1 ${name}`), line];
  return {
    layer,
    type,
    lines,
    files: [netOf(...lines), weightsOf(sizes)],
    right: setsOf(right),
    wrong: setsOf(wrong),
    twin: op && ((rank) => onnxOf(op, attributes, inputs, rank, sizes)),
  };
});

/** Changes a few sizes, and now and then a rank. A size often changes wherever it occurs, which keeps many sound. */
export function nearby(shapes, random) {
  const below = (count) => Math.floor(random() * count);
  const anySize = () => [1, 1, 2, 3, 4, 4, 5, 6, 8, 16][below(10)];
  const changed = shapes.map((shape) => shape.slice(1));
  for (let turns = 1 + below(2); turns > 0; turns--) {
    const shape = changed[below(changed.length)];
    const [axis, size, kind] = [below(shape.length), anySize(), below(8)];
    const before = shape[axis];
    if (kind === 0 && shape.length > 1) shape.splice(axis, 1);
    else if (kind === 1 && shape.length < 4) shape.splice(axis, 0, below(2) ? 1 : size);
    else if (kind < 5) shape[axis] = size;
    else for (const each of changed) for (const at of each.keys()) if (each[at] === before) each[at] = size;
  }
  return changed.map((shape) => [1, ...shape]);
}
