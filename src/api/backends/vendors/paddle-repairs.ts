// Steers a program around what Paddle refuses, crashes on or gets wrong. An edit gives an equal program. A Paddle 3
// program is edited as text, because JSON.parse would round its 64-bit numbers.
import type { Pairs } from "../descriptor.ts";
import type { PaddleProgram } from "./paddle-program.ts";

/** Paddle 3.3 fails in this pass wherever its pattern matches. */
const BROKEN_PASS = "conv_concat_activation_onednn_fuse_pass";
/** In Paddle 3.3 these read a leaky_relu's slope as the wrong type, and crash. */
const ACTIVATION_PASSES = [
  "conv_activation_onednn_fuse_pass",
  "elementwise_act_onednn_fuse_pass",
  "fc_activation_fuse_pass",
  "matmul_activation_fuse_pass",
  "softplus_activation_fuse_pass",
];

/** One float32 that nothing reads. Its value's id is beyond any that Paddle gives. */
const SPARE_WEIGHT = JSON.stringify({
  "#": "p",
  A: [0, 1, 1, "tenon.spare"],
  DA: [],
  O: { "%": 2e9, TT: { "#": "0.t_dtensor", D: [{ "#": "0.t_f32" }, [1], "NCHW", [], 0] } },
  OA: [1, 0, 1],
  QA: [],
});

/** Paddle refuses to load an empty list of weights. */
const addSpareWeight = (text: string) => text.replace(/"ops"\s*:\s*\[/, `$&${SPARE_WEIGHT},`);

/** Paddle refuses an output that has an input's name, or another output's. A fetch's first string is its name. */
function numberOutputs(text: string): string {
  let [count, isInFetch] = [0, false];
  return text.replace(/("#"\s*:\s*"\w{1,9}\.fetch")|"D"\s*:\s*"/g, (found, tag) => {
    const isName = isInFetch && !tag;
    isInFetch = Boolean(tag);
    return isName ? `${found}tenon.${count++}.` : found;
  });
}

/**
 * Paddle 3.3 cannot hand these two operators to oneDNN. It never hands over `bicubic_interp`, whose kernel is the
 * same function and takes its method from an attribute.
 */
const keepResizingOffOneDnn = (text: string) =>
  text.replace(/("#"\s*:\s*"\w{1,9}\.)(?:nearest|bilinear)_interp"/g, '$1bicubic_interp"');

/** Returns undefined for a program that needs no edit. */
export function repairPaddleJson(bytes: Uint8Array, program: PaddleProgram, oneDnn: boolean): Uint8Array | undefined {
  const { inputs, outputs, weights, operators } = program;
  const names = [...inputs, ...outputs].map(({ name }) => name);
  const edits = [
    ...(weights.length === 0 ? [addSpareWeight] : []),
    ...(new Set(names).size < names.length ? [numberOutputs] : []),
    ...(oneDnn && (operators.has("pd_op.nearest_interp") || operators.has("pd_op.bilinear_interp"))
      ? [keepResizingOffOneDnn]
      : []),
  ];
  if (edits.length === 0) return undefined;
  return new TextEncoder().encode(edits.reduce((text, edit) => edit(text), new TextDecoder().decode(bytes)));
}

/** The options that keep a program off the parts of Paddle's oneDNN support that are not sound. */
export function oneDnnGuards({ operators }: PaddleProgram, isJson: boolean): Pairs {
  const skip = (pass: string): Pairs[0] => ["skipped-pass", pass];
  if (isJson)
    return [
      BROKEN_PASS,
      ...(operators.has("pd_op.leaky_relu") || operators.has("pd_op.leaky_relu_") ? ACTIVATION_PASSES : []),
    ].map(skip);
  // In a .pdmodel, oneDNN's resizing picks other neighbours than Paddle's own at a factor that is not whole. At one
  // pixel it gives a layout that the next operator misreads, or writes past.
  const others = [...operators].filter((name) => !/^(nearest|bilinear)_interp/.test(name));
  if (others.length === operators.size) return [];
  return [skip("interpolate_onednn_pass"), ...others.map((name): Pairs[0] => ["onednn-operator", name])];
}

/**
 * Whether a size that the ports allow can make a tensor inside empty, which Paddle does not check and can crash on:
 * an image smaller than a window, or a slice of too few rows.
 */
export function canShrinkToNothing({ inputs, operators }: PaddleProgram): boolean {
  return inputs.some(({ dims }) => dims.includes(-1, 1)) && [...operators].some((name) => /conv|pool|slice/.test(name));
}
