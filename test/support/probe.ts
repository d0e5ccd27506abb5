import { join } from "node:path";
import { host, shim } from "../../src/ffi/shim.ts";
import { compileLibrary } from "./compiler.ts";

let opened = null;

function probe() {
  // There is no compiler under Wine, so that check brings this library with it.
  opened ??= host().open(process.env.TENON_TEST_PROBE ?? compileLibrary(join(import.meta.dirname, "probe.c")), {
    between_guard_pages: { parameters: ["i32"], result: "f64" },
  });
  return opened;
}

const ARENA_BYTES = 4 << 20;
const arenas = [];

/** An array that starts, or else ends, at an unreadable page. Those of one `arena` share their memory. */
export function guarded(Type, length, arena, atStart = false) {
  arenas[arena] ??= host().wrap(probe().between_guard_pages(ARENA_BYTES), ARENA_BYTES);
  return new Type(arenas[arena], atStart ? 0 : ARENA_BYTES - length * Type.BYTES_PER_ELEMENT, length);
}

/** What malloc has handed out, which is where a vendor's leak shows long before it does in the process's size. */
export const allocatedBytes = () => shim().tenon_allocated_bytes();
