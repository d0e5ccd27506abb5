import { useSimd } from "../../src/ffi/kernels.ts";
import { repeats } from "./effort.ts";
import { PROPERTY } from "./expect.ts";

/** Calls `check` with the vector kernels, and then with the scalar ones. */
export function withBothKernels(check) {
  try {
    for (const simd of [true, false]) {
      useSimd(simd);
      check(simd ? "SIMD" : "scalar");
    }
  } finally {
    useSimd(true);
  }
}

/** Under an emulator there are fewer runs, and on a long test many more. */
export const runsOf = (count) => ({
  ...PROPERTY,
  numRuns: repeats(count),
});

/** The same bytes for the same seed. */
export function noise(length, seed) {
  let state = seed | 1;
  return new Uint8Array(length).map(() => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state >>> 24;
  });
}
