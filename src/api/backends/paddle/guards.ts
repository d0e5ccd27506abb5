// Keeps a program away from what Paddle 3.3 crashes on or gets wrong, mostly in its use of oneDNN.
import type { Pairs } from "../descriptor.ts";
import { repeated } from "../planning.ts";
import type { PaddleProgram } from "./program.ts";

const IS_CONVOLUTION = /conv\dd/;
/** These give their result in the plain order, whatever the layout of their operand. */
const DROPS_LAYOUT = /shape|flatten|squeeze|^transpose|^mean$/;

/** These read a leaky_relu's slope as the wrong type, and crash. */
const ACTIVATION_PASSES = [
  "conv_activation_onednn_fuse_pass",
  "elementwise_act_onednn_fuse_pass",
  "fc_activation_fuse_pass",
  "matmul_activation_fuse_pass",
  "softplus_activation_fuse_pass",
];
/** These take any vector that is added to a convolution for its bias, though it is added along the last axis. */
const BIAS_PASSES = ["conv2d_bias_fuse_pass", "conv3d_bias_fuse_pass", "conv2d_transpose_bias_fuse_pass"];

/** A convolution leaves its result in a layout of oneDNN's, which a Paddle 3 matmul reads as if it were plain. */
function multipliesConvolved({ steps }: PaddleProgram): boolean {
  const convolved = new Set<string>();
  for (const { type, reads, gives } of steps) {
    const readsConvolved = reads.some((id) => convolved.has(id));
    if (readsConvolved && type === "matmul") return true;
    if (IS_CONVOLUTION.test(type) || (readsConvolved && !DROPS_LAYOUT.test(type)))
      for (const id of gives) convolved.add(id);
  }
  return false;
}

/** Paddle also has one layout for all of oneDNN's operators, and mixes up the axes of a model that has two. */
export function isRightOnOneDnn(program: PaddleProgram, isJson: boolean): boolean {
  return !program.hasChannelsLast && !(isJson && multipliesConvolved(program));
}

function addsVectorToConvolved({ steps, weights }: PaddleProgram): boolean {
  const vectors = new Set(weights.filter(({ dims }) => dims.length === 1).map(({ id }) => id));
  const convolved = new Set(steps.filter(({ type }) => IS_CONVOLUTION.test(type)).flatMap(({ gives }) => gives));
  return steps.some(({ type, reads }) => type === "add" && convolved.has(reads[0]) && vectors.has(reads[1]));
}

const skipping = (passes: string[]): Pairs => repeated("skipped-pass", passes);

function jsonGuards(program: PaddleProgram): Pairs {
  const { operators } = program;
  return skipping([
    // It fails wherever its pattern matches.
    "conv_concat_activation_onednn_fuse_pass",
    ...(operators.has("pd_op.leaky_relu") || operators.has("pd_op.leaky_relu_") ? ACTIVATION_PASSES : []),
    ...(addsVectorToConvolved(program) ? BIAS_PASSES : []),
  ]);
}

/** Fusing a scale into a fully connected layer, with or without its activation, loses the scale. */
function scalesFullyConnected({ steps }: PaddleProgram): boolean {
  const connected = new Set<string>();
  for (const { type, reads, gives } of steps) {
    const follows = connected.has(reads[0]) || connected.has(reads[1]);
    if (follows && type === "scale") return true;
    const canFuse =
      type === "elementwise_add" || (reads.length === 1 && !/softmax|slice/.test(type) && !DROPS_LAYOUT.test(type));
    if (/^(fc|mul|matmul|matmul_v2)$/.test(type) || (follows && canFuse)) for (const id of gives) connected.add(id);
  }
  return false;
}

/**
 * oneDNN's resizing picks other neighbours than Paddle's own at a factor that is not whole, and at one pixel it gives
 * a layout that the next operator misreads or writes past.
 */
function pdmodelGuards(program: PaddleProgram): Pairs {
  const others = [...program.operators].filter((name) => !/^(nearest|bilinear)_interp/.test(name));
  const allowed = others.length < program.operators.size ? repeated("onednn-operator", others) : [];
  const passes = [
    "interpolate_onednn_pass",
    ...(scalesFullyConnected(program) ? ["operator_scale_onednn_fuse_pass"] : []),
  ];
  return [...skipping(passes), ...allowed];
}

/** The options that keep a program off the parts of Paddle's oneDNN support that are not sound. */
export function oneDnnGuards(program: PaddleProgram, isJson: boolean): Pairs {
  return isJson ? jsonGuards(program) : pdmodelGuards(program);
}

/** Paddle 3 first combines a list of tensors into one value. */
const PASSES_EMPTY_ON = new Set(["assign", "cast", "combine", "scale"]);
const TAKES_EMPTY = new Set(["concat", "fetch", "shape", "shape64"]);

/**
 * The inputs that may be empty, such as a cache at its first step: those that are only joined to something or
 * measured. Many other operators crash on an empty tensor.
 */
export function inputsThatMayBeEmpty({ inputs, steps }: PaddleProgram): string[] {
  const needsValues = new Set<string>();
  for (const { type, reads, gives } of [...steps].reverse()) {
    const isSafe = TAKES_EMPTY.has(type) || (PASSES_EMPTY_ON.has(type) && !gives.some((id) => needsValues.has(id)));
    if (!isSafe) for (const id of reads) needsValues.add(id);
  }
  return inputs.filter(({ id }) => !needsValues.has(id)).map(({ name }) => name);
}
