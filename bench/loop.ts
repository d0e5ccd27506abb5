// The binding of each of loops/.
import { cString, host } from "../src/ffi/shim.ts";

export interface Loop {
  open(vendorLibrary: string, model: string, input: Float32Array): void;
  /** Returns the first value of the output. */
  run(count: number): number;
  close(): void;
}

export function bindLoop(compiled: string): Loop {
  const { loop_open, loop_run, loop_close } = host().open(compiled, {
    loop_open: { parameters: ["buffer", "buffer", "buffer", "i32"], result: "i32" },
    loop_run: { parameters: ["i32"], result: "f64" },
    loop_close: { parameters: [], result: "i32" },
  } as const);
  return {
    open: (library, model, input) =>
      loop_open(cString(library), cString(model), new Uint8Array(input.buffer), input.length),
    run: loop_run,
    close: loop_close,
  };
}
