import { join } from "node:path";
import { host } from "../../src/ffi/shim.ts";
import { compileLibrary } from "./compiler.ts";

let opened = null;

function probe() {
  opened ??= host().open(compileLibrary(join(import.meta.dirname, "probe.c")), {
    before_guard_page: { parameters: ["i32"], result: "f64" },
    allocated_bytes: { parameters: [], result: "f64" },
  });
  return opened;
}

/** Reading past the end of the result crashes. */
export const beforeGuardPage = (length) =>
  new Float32Array(host().wrap(probe().before_guard_page(4 * length), 4 * length));

/** What malloc has handed out, which is where a vendor's leak shows long before it does in the process's size. */
export const allocatedBytes = () => probe().allocated_bytes();
