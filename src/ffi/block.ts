import { revokeBuffer, sizeOfBuffer } from "../base/detach.ts";
import { LINKED_BLOCK, MIRRORED_BLOCK, PRIVATE_BLOCK } from "./abi.ts";
import { checkHandle, checkStatus, host, shim } from "./shim.ts";

/** A block is zeroed native memory, which a job off the JavaScript thread may use. It lives until `release`. */
export class Block {
  readonly size: number;
  readonly address: number;
  #handle: number;
  #buffer: ArrayBuffer | undefined;
  #escaped = false;
  #isExposed = false;

  /** A shared one can be given to a service. */
  constructor(size: number, isShared = false) {
    const sharing = isShared ? LINKED_BLOCK : host().mirror ? MIRRORED_BLOCK : PRIVATE_BLOCK;
    this.#handle = checkHandle(shim().tenon_block_create(size, sharing));
    this.size = size;
    this.address = shim().tenon_block_address(this.#handle);
  }

  /** After release, it is a value that the shim refuses. */
  get handle(): number {
    return this.#handle;
  }

  /** A caller who was given a view may have detached the buffer, or shrunk a mirror; then there is a new one. */
  get buffer(): ArrayBuffer {
    if (this.#handle < 0) return new ArrayBuffer(0);
    if (this.#buffer && sizeOfBuffer(this.#buffer) === this.size) return this.#buffer;
    if (this.#buffer) this.#escaped = true;
    this.#buffer = host().wrap(this.address, this.size);
    return this.#buffer;
  }

  /** Sharing a block again puts new memory at its address, which a mirror does not follow by itself. */
  refresh(): void {
    if (this.#buffer && sizeOfBuffer(this.#buffer) === this.size)
      host().mirror?.(this.address, this.size, this.#buffer);
  }

  /** This needs no buffer. Hosts count a large one as their own memory, and stop for a full collection. */
  write(offset: number, bytes: Uint8Array): void {
    if (bytes.length > 0) checkStatus(shim().tenon_block_write(this.#handle, offset, bytes, bytes.length));
  }

  /** This gives back the memory of some bytes, which no job may be using. They lose their values. */
  discard(start: number, end: number): void {
    if (this.#handle >= 0 && start < end) checkStatus(shim().tenon_block_discard(this.#handle, start, end - start));
  }

  /** This comes before a caller gets a view, which could then outlive this thread. */
  expose(): void {
    if (!this.#isExposed && this.#handle >= 0) checkStatus(shim().tenon_block_expose(this.#handle));
    this.#isExposed = true;
  }

  /** This empties the views and gives the memory back, once no job holds it. */
  release(): void {
    if (this.#handle < 0) return;
    const revoked = !this.#buffer || revokeBuffer(this.#buffer);
    shim().tenon_block_release(this.#handle, revoked && !this.#escaped ? 1 : 0);
    this.#handle = -1;
  }
}
