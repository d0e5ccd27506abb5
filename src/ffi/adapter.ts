import type { Bound, SymbolTable } from "./symbols.ts";

export type HostName = "bun" | "deno" | "node";

/** An adapter has what differs between hosts. Addresses are plain numbers: user-space pointers fit in 53 bits. */
export interface HostAdapter {
  /** The library stays loaded for good. */
  open<T extends SymbolTable>(path: string, table: T): Bound<T>;
  /** The address is valid until the buffer is detached or collected. The buffer must not be empty. */
  addressOf(buffer: ArrayBufferLike): number;
  /** A host has this if it lets many large buffers pile up once they are dropped. It frees them, where that is cheap. */
  collectBuffers?(): void;
  /** A host has this if it has a call for a full collection. */
  readonly collectAll?: () => void;
  /** This makes a buffer over native memory, which the buffer does not own. */
  wrap(address: number, byteLength: number): ArrayBuffer;
  /**
   * A host has this if `wrap` makes a second mapping of the memory, which must then be shared. It maps the memory over
   * such a buffer again.
   */
  mirror?(address: number, byteLength: number, buffer: ArrayBuffer): void;
}

export function mapTable<T>(
  table: SymbolTable,
  convert: (signature: SymbolTable[string], name: string) => T,
): Record<string, T> {
  return Object.fromEntries(Object.entries(table).map(([name, signature]) => [name, convert(signature, name)]));
}
