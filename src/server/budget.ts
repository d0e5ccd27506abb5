// Counts the bytes that are held for clients, and drops a client that stalls.
import { TenonError } from "../base/error.ts";
import type { Settings } from "./options.ts";

/** Why a client is dropped: it has stalled, others need its room, or the server stops before it has sent its body. */
export type DropCause = "stalled" | "crowded" | "stopping";

const LONGEST_TICK_MS = 250;
/** A client lags if it takes longer than this to move a `PACE_SHARE` of what it holds. */
const LAG_MS = 1000;
const PACE_SHARE = 1 / 64;
/** Once the server refuses new requests, those whose bodies are arriving get this long to finish. */
const LAST_UPLOADS_MS = 1000;

/** The bytes of one body or answer. Times are counted in ticks, so a busy event loop makes no client look slow. */
export class Claim {
  bytes = 0;
  stalledMs = 0;
  laggedMs = 0;
  #moved = 0;

  noteProgress(bytes: number): void {
    this.stalledMs = 0;
    this.#moved += bytes;
    if (this.#moved >= this.bytes * PACE_SHARE) this.#moved = this.laggedMs = 0;
  }
}

interface Transfer {
  readonly isUpload: boolean;
  readonly drop: (cause: DropCause) => void;
}

export class Budget {
  readonly #maxBytes: number;
  readonly #stallTimeout: number;
  readonly #tickMs: number;
  /** The claims that wait for their clients, rather than for a model. */
  readonly #transfers = new Map<Claim, Transfer>();
  #bytes = 0;
  #peak = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #uploadsEndIn = Number.POSITIVE_INFINITY;

  constructor({ maxPendingBytes, stallTimeout }: Settings) {
    this.#maxBytes = maxPendingBytes;
    this.#stallTimeout = stallTimeout;
    this.#tickMs = Math.min(LONGEST_TICK_MS, Math.ceil(stallTimeout / 4));
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Gives the most bytes that were held since the last call. */
  takePeak(): number {
    const peak = this.#peak;
    this.#peak = this.#bytes;
    return peak;
  }

  /** Drops clients that lag if that makes room, and otherwise throws. A claim that is alone always has room. */
  makeRoom(claim: Claim, more: number): void {
    const needed = Math.min(this.#bytes + more - this.#maxBytes, this.#bytes - claim.bytes);
    if (needed <= 0) return;
    const lagging = [...this.#transfers.keys()].filter((other) => other !== claim && other.laggedMs > LAG_MS);
    if (lagging.reduce((total, { bytes }) => total + bytes, 0) < needed)
      throw new TenonError("QUEUE_FULL", `The requests that wait would hold more than ${this.#maxBytes} bytes`);
    const goal = this.#bytes - needed;
    for (const other of lagging.sort((a, b) => b.bytes - a.bytes)) if (this.#bytes > goal) this.#drop(other, "crowded");
  }

  take(claim: Claim, more: number): void {
    this.makeRoom(claim, more);
    this.takeRegardless(claim, more);
  }

  takeRegardless(claim: Claim, more: number): void {
    claim.bytes += more;
    this.#bytes += more;
    this.#peak = Math.max(this.#peak, this.#bytes);
  }

  /** Until `endTransfer`, the claim may be released, and then `drop` must let go of its memory. */
  startTransfer(claim: Claim, isUpload: boolean, drop: (cause: DropCause) => void): void {
    this.#transfers.set(claim, { isUpload, drop });
    this.#timer ??= setTimeout(this.#tick, this.#tickMs);
  }

  endTransfer(claim: Claim): void {
    this.#transfers.delete(claim);
  }

  release(claim: Claim): void {
    this.endTransfer(claim);
    this.#bytes -= claim.bytes;
    claim.bytes = 0;
  }

  endUploadsSoon(): void {
    this.#uploadsEndIn = LAST_UPLOADS_MS;
  }

  #drop(claim: Claim, cause: DropCause): void {
    const transfer = this.#transfers.get(claim);
    this.release(claim);
    transfer?.drop(cause);
  }

  readonly #tick = (): void => {
    this.#uploadsEndIn -= this.#tickMs;
    for (const [claim, { isUpload }] of this.#transfers) {
      claim.laggedMs += this.#tickMs;
      claim.stalledMs += this.#tickMs;
      if (claim.stalledMs > this.#stallTimeout) this.#drop(claim, "stalled");
      else if (isUpload && this.#uploadsEndIn < 0) this.#drop(claim, "stopping");
    }
    this.#timer = this.#transfers.size > 0 ? setTimeout(this.#tick, this.#tickMs) : undefined;
  };
}
