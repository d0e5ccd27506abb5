import { timers } from "../base/builtins.ts";
import { closedError } from "../base/error.ts";
import { IdleTimer } from "../base/idle-timer.ts";
import { SPIKE } from "../base/spike.ts";
import { Block } from "./block.ts";
import { collectGarbage } from "./garbage.ts";
import { isReloaded, lasting } from "./lasting.ts";

let unclosed = 0;

/** This counts the thread's sessions that were never closed, whether or not they have been collected since. */
export const unclosedCount = (): number => unclosed;

/** A registry that is itself collected calls nobody. */
const forgotten = lasting(
  "forgotten",
  () => new FinalizationRegistry((resources: SessionResources) => resources.forget()),
);

/**
 * A reload drops the program's models without closing them, and the host does not know how much they hold. The program
 * may instead have kept them, so only a collection can tell. One comes once the new code has opened its own, and
 * another in case those took long to load.
 */
let afterReload = isReloaded
  ? new IdleTimer(SPIKE.periodMs / 3, () => {
      afterReload = undefined;
      collectGarbage();
      timers()
        .setTimeout(collectGarbage, 2 * SPIKE.periodMs)
        .unref();
    })
  : undefined;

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
    afterReload?.noteUse();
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

  /** This is for those whose owner has been collected. */
  forget(): void {
    this.release();
    unclosed++;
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
