// These are the shim's kernels. Each works on this thread, at addresses that must have been taken with no caller's code
// since.
import { checkStatus, shim } from "./shim.ts";

let simd: number | undefined;

/** 0 forces the scalar reference. */
export function simdFlag(): number {
  simd ??= ["0", "false"].includes(process.env.TENON_SIMD ?? "") ? 0 : 1;
  return simd;
}

/** This is for tests and benchmarks, which compare the two. */
export function useSimd(wanted: boolean): void {
  simd = Number(wanted);
}

export function convertImage(
  program: Float64Array,
  frames: number,
  frameBytes: number,
  to: number,
  size: number,
): void {
  checkStatus(shim().tenon_convert_image(new Uint8Array(program.buffer), program.length, frames, frameBytes, to, size));
}
