import { closedError } from "../base/error.ts";
import { Block } from "./block.ts";

let unclosed = 0;

/** This counts the thread's sessions that were never closed, whether or not they have been collected since. */
export const unclosedCount = (): number => unclosed;

const forgotten = new FinalizationRegistry((resources: SessionResources) => {
  resources.release();
  unclosed++;
});

/**
 * These are a session's handle and blocks. They are kept apart from it, so that they can be released after it is
 * collected.
 */
export class SessionResources {
  /** It is 0 once released. */
  handle: number;
  readonly #releaseHandle: (handle: number) => void;
  readonly #blocks = new Set<Block>();

  /** `releaseHandle` must not refer to the owner. */
  constructor(owner: object, handle: number, releaseHandle: (handle: number) => void) {
    this.handle = handle;
    this.#releaseHandle = releaseHandle;
    unclosed++;
    forgotten.register(owner, this, this);
  }

  get blocks(): ReadonlySet<Block> {
    return this.#blocks;
  }

  replaceHandle(handle: number): void {
    this.#releaseHandle(this.handle);
    this.handle = handle;
  }

  createBlock(size: number, isShared: boolean): Block {
    if (!this.handle) throw closedError();
    const block = new Block(size, isShared);
    this.#blocks.add(block);
    return block;
  }

  /** This returns false if the block was released already. */
  releaseBlock(block: Block): boolean {
    block.release();
    return this.#blocks.delete(block);
  }

  release(): void {
    forgotten.unregister(this);
    if (this.handle) {
      this.#releaseHandle(this.handle);
      unclosed--;
    }
    this.handle = 0;
    for (const block of this.#blocks) this.releaseBlock(block);
  }
}
