// Electron's V8 has a sandbox, and refuses a buffer over any memory outside it. So a block is shared memory there, and
// is mapped a second time, over the pages of a buffer that V8 has made. Jobs use only the first mapping, and so it does
// not matter when V8 unmaps the second.
import { TenonError } from "../base/error.ts";
import { isWindows } from "../base/system.ts";
import type { HostAdapter } from "./adapter.ts";
import type { Shim } from "./symbols.ts";

export function adaptToElectron(adapter: HostAdapter, needShim: () => Shim): HostAdapter {
  if (isWindows) {
    throw new TenonError(
      "UNSUPPORTED",
      'Tenon cannot run in Electron on Windows, where no buffer can be put over native memory. Run the model in Node, with `tenon serve`, and use "tenon/client"',
    );
  }
  /** A byte has one address, so that overlaps between tensors are seen. */
  const firstAddresses = new WeakMap<ArrayBufferLike, number>();
  function mirror(address: number, byteLength: number, buffer: ArrayBuffer): void {
    if (needShim().tenon_block_mirror(address, adapter.addressOf(buffer), byteLength) !== 0)
      throw new TenonError("OUT_OF_MEMORY", `Cannot map ${byteLength} bytes into a buffer of Electron's`);
  }
  return {
    ...adapter,
    mirror,
    addressOf: (buffer) => firstAddresses.get(buffer) ?? adapter.addressOf(buffer),
    wrap(address, byteLength) {
      // Only a resizable buffer has whole pages of its own, which V8 gives back to the system and never to malloc.
      const buffer = new ArrayBuffer(byteLength, { maxByteLength: byteLength });
      mirror(address, byteLength, buffer);
      firstAddresses.set(buffer, address);
      return buffer;
    },
  };
}
