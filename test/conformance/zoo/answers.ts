// What a model answered, in the one form that Tenon's child process and the vendors' Python both write.
//
// An answer is { runs }, or a failure: { refused: { code, message } }, or { crashed }, which says how a process ended.
// A run is { outputs }, or a refusal. An output is { names, dtype, shape, data }, and a feed has a `key` in place of
// `names`, which is a name or an index. `data` is the bytes in base64.

const ARRAYS = {
  float16: Float16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
};

export const base64 = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength).toString("base64");

export const arrayOf = (dtype, values) => ARRAYS[dtype].from(values, dtype === "int64" ? BigInt : Number);

export const valuesOf = ({ dtype, data }) => new ARRAYS[dtype](new Uint8Array(Buffer.from(data, "base64")).buffer);

export const named = (outputs, name) => outputs.find(({ names }) => names.includes(name));

/** A model that did not load fails every run. */
export const runOf = (answer, index) => answer.runs?.[index] ?? answer;

export const describeFailure = ({ refused, crashed }) =>
  (refused ? `${refused.code}: ${refused.message}` : `ended the process with ${crashed}`).replace(/\s+/g, " ").trim();

/** Says how two tensors differ, if they do. A float may be off by `tolerance` times 1 + |value|. */
export function difference(got, wanted, tolerance) {
  if (!got || !wanted) return got === wanted ? undefined : got ? "is one too many" : "is missing";
  if (got.dtype !== wanted.dtype) return `is ${got.dtype}, not ${wanted.dtype}`;
  if (String(got.shape) !== String(wanted.shape)) return `has the shape [${got.shape}], not [${wanted.shape}]`;
  if (got.data === wanted.data) return undefined;
  const [ours, theirs] = [got, wanted].map(valuesOf);
  const isFloat = wanted.dtype.startsWith("float");
  const isNear = (a, b) => Object.is(a, b) || (isFloat && Math.abs(a - b) <= tolerance * (1 + Math.abs(b)));
  const at = theirs.findIndex((value, index) => !isNear(ours[index], value));
  return at < 0 ? undefined : `has ${ours[at]} at ${at} of ${theirs.length}, not ${theirs[at]}`;
}
