import { revokeBuffer } from "../base/detach.ts";

const GROWTH = 16;
const SMALLEST_CAPACITY = 4096;
/** A smaller buffer is left to the collector. */
const SMALLEST_FREED = 256 * 1024;
const NO_BYTES = new Uint8Array(0);

/** Frees at once a buffer that only the server can reach. The collector would let several of them pile up. */
function freeBuffer(buffer: ArrayBufferLike): void {
  if (buffer.byteLength >= SMALLEST_FREED) revokeBuffer(buffer as ArrayBuffer);
}

/** A body's bytes. Each piece is copied in as it comes, so the host's buffers do not stay and no copy is long. */
export class Body {
  size = 0;
  readonly #expected: number;
  #store: Uint8Array = NO_BYTES;
  #ownsStore = false;

  /** `expected` is the size that it should reach, or the most that it may. */
  constructor(expected: number) {
    this.#expected = expected;
  }

  get bytes(): Uint8Array {
    return this.size === this.#store.length ? this.#store : this.#store.subarray(0, this.size);
  }

  append(piece: Uint8Array): void {
    const size = this.size + piece.length;
    if (this.size === 0 && size === this.#expected) this.#store = piece;
    else {
      if (size > this.#store.length) this.#grow(size);
      this.#store.set(piece, this.size);
    }
    this.size = size;
  }

  /** Empties every view of `bytes`. */
  free(): void {
    if (this.#ownsStore) freeBuffer(this.#store.buffer);
    this.#store = NO_BYTES;
    this.#ownsStore = false;
    this.size = 0;
  }

  /** Capacities lead up to the expected size, which keeps the last copy to a sixteenth of that. */
  #grow(needed: number): void {
    let capacity = needed > this.#expected ? needed * 2 : this.#expected;
    while (capacity / GROWTH >= Math.max(needed, SMALLEST_CAPACITY)) capacity = Math.ceil(capacity / GROWTH);
    const store = new Uint8Array(capacity);
    store.set(this.bytes);
    if (this.#ownsStore) freeBuffer(this.#store.buffer);
    this.#store = store;
    this.#ownsStore = true;
  }
}
