// Edits a Paddle 3 program that Paddle saves but cannot run, into an equal one that it can. The edits are made to the
// text, because JSON.parse would round its 64-bit numbers.
import type { PaddleProgram } from "./program.ts";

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

/**
 * Paddle refuses an output that has an input's name, and forgets all but one name of a value. So each output is
 * named after the value that it fetches. A fetch's first string is its name.
 */
function nameOutputs(text: string, sources: readonly string[]): string {
  let [count, isInFetch] = [0, false];
  return text.replace(/("#"\s*:\s*"\w{1,9}\.fetch")|"D"\s*:\s*"[^"\\]*(?:\\.[^"\\]*)*"/g, (found, tag) => {
    const isName = isInFetch && !tag;
    isInFetch = Boolean(tag);
    return isName ? `"D":"tenon.${sources[count++]}"` : found;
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
  const { inputs, steps, weights, operators } = program;
  const sources = steps.filter(({ type }) => type === "fetch").map(({ reads }) => reads[0]);
  const values = [...inputs.map(({ id }) => id), ...sources];
  const edits = [
    ...(weights.length === 0 ? [addSpareWeight] : []),
    ...(new Set(values).size < values.length ? [(text: string) => nameOutputs(text, sources)] : []),
    ...(oneDnn && (operators.has("pd_op.nearest_interp") || operators.has("pd_op.bilinear_interp"))
      ? [keepResizingOffOneDnn]
      : []),
  ];
  if (edits.length === 0) return undefined;
  return new TextEncoder().encode(edits.reduce((text, edit) => edit(text), new TextDecoder().decode(bytes)));
}
