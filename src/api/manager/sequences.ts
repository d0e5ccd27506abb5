// The sequences that are open on one version of a stateful model: how they start, end, expire and are lost.
import { checkBoolean } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { IdleTimer } from "../../base/idle-timer.ts";
import { type Place, Queue } from "../../base/queue.ts";
import { freshState, type State } from "../interpreter/runner.ts";
import type { Instance } from "./instance.ts";
import type { Pool } from "./pool.ts";
import type { Ticket } from "./ticket.ts";

type SequenceId = string | number | bigint;

const LONGEST_ID = 256;
const FEWEST_REMEMBERED = 10_000;

/** A request's options say this of its sequence. */
export interface SequenceOptions {
  readonly id: SequenceId;
  /** If it is undefined, the request starts the sequence unless that is open. */
  readonly starts: boolean | undefined;
  readonly ends: boolean;
}

function checkId(id: unknown): SequenceId {
  if (typeof id === "bigint" && id >= -(2n ** 63n) && id < 2n ** 64n)
    return Number.isSafeInteger(Number(id)) ? Number(id) : id;
  if (Number.isSafeInteger(id) || (typeof id === "string" && id && id.length <= LONGEST_ID)) return id as SequenceId;
  throw invalid(`sequence must be a whole number of 64 bits or 1 to ${LONGEST_ID} characters, got ${show(id)}`);
}

/** It gives undefined for a request that is in no sequence. */
export function readSequenceOptions(options: Readonly<Record<string, unknown>>): SequenceOptions | undefined {
  const { sequence, sequenceStart, sequenceEnd = false } = options;
  const starts = sequenceStart === undefined ? undefined : checkBoolean(sequenceStart, "sequenceStart");
  const ends = checkBoolean(sequenceEnd, "sequenceEnd");
  if (sequence !== undefined) return { id: checkId(sequence), starts, ends };
  if (starts || ends) throw invalid("A request that starts or ends a sequence needs that sequence's id");
  return undefined;
}

/** By id, this says why each of the latest sequences that were lost no longer has a state. It outlives a version. */
export type Losses = Map<SequenceId, string>;

export const lostSequence = (id: SequenceId, why: string): TenonError =>
  new TenonError("INVALID_STATE", `Sequence ${show(id)} has no state any longer, because ${why}; start it again`);

export class Sequence {
  readonly id: SequenceId;
  readonly state: State = freshState();
  /** This has the state, from the first run on. */
  instance: Instance | undefined;
  /** Whether one of its requests is running, or is waiting for an instance. The `later` ones wait for that one. */
  isUnderWay = false;
  readonly later: Queue<Ticket> = new Queue();
  /** While it is open and has no request, it has a place among the idle ones. */
  idle: { readonly since: number; readonly place: Place<Sequence> } | undefined;

  constructor(id: SequenceId) {
    this.id = id;
  }
}

export class Sequences {
  readonly #pool: Pool;
  readonly #losses: Losses;
  readonly #onExpired: () => void;
  readonly #open = new Map<SequenceId, Sequence>();
  /** The first has been idle for longest. */
  readonly #idle = new Queue<Sequence>();
  /** It counts from when the first of those became idle. */
  readonly #timer: IdleTimer;

  constructor(pool: Pool, losses: Losses, onExpired: () => void) {
    this.#pool = pool;
    this.#losses = losses;
    this.#onExpired = onExpired;
    this.#timer = new IdleTimer(pool.settings.maxSequenceIdleTime, () => this.#expire());
  }

  get size(): number {
    return this.#open.size;
  }

  /** Gives the sequence that a request would be in, or throws. A new one is not open until it is accepted. */
  find(options: SequenceOptions | undefined): Sequence | undefined {
    const { settings, signature } = this.#pool;
    if (!options) {
      if (signature.facts.isStateInVendor) this.#checkRoom();
      return undefined;
    }
    const { id, starts, ends } = options;
    if (!signature.isStateful)
      throw invalid(`${show(settings.name)} has no state, so a request to it cannot be in a sequence`);
    if (settings.latestOnly)
      throw new TenonError("UNSUPPORTED", "latestOnly would drop requests from a sequence, so it cannot have any");
    const open = this.#open.get(id);
    if (open) return starts ? new Sequence(id) : open;
    const why = starts ? undefined : this.#losses.get(id);
    if (why && ends) this.#losses.delete(id);
    if (why) throw lostSequence(id, why);
    if (starts === false)
      throw new TenonError("INVALID_STATE", `Sequence ${show(id)} is not open; its first request must start it`);
    this.#checkRoom();
    return new Sequence(id);
  }

  /** Takes what `find` has just given. The caller must call `noteIdle` once the sequence has no request left. */
  accept(sequence: Sequence, { id, ends }: SequenceOptions): void {
    const replaced = this.#open.get(id);
    if (replaced && replaced !== sequence) this.#end(replaced);
    this.#losses.delete(id);
    this.#leaveIdle(sequence);
    if (ends) this.#open.delete(id);
    else this.#open.set(id, sequence);
  }

  /** An open sequence starts its idle time, and one that has ended gives its state up. */
  noteIdle(sequence: Sequence): void {
    this.#leaveIdle(sequence);
    if (this.#open.get(sequence.id) === sequence) {
      sequence.idle = { since: performance.now(), place: this.#idle.add(sequence) };
      if (this.#idle.size === 1) this.#timer.noteUse();
    } else if (sequence.instance?.sequences.delete(sequence)) sequence.instance.runner.releaseState(sequence.state);
  }

  /** The requests that these sequences have already are still served, and later ones are refused. */
  lose(why: string, sequences: Iterable<Sequence> = this.#open.values()): void {
    // All that are open can be lost at once.
    const remembered = Math.max(FEWEST_REMEMBERED, this.#pool.settings.maxSequences);
    for (const sequence of sequences) {
      if (this.#open.get(sequence.id) !== sequence) continue;
      if (this.#losses.size >= remembered) this.#losses.delete(this.#losses.keys().next().value as SequenceId);
      this.#losses.set(sequence.id, why);
      this.#end(sequence);
    }
  }

  #end(sequence: Sequence): void {
    this.#open.delete(sequence.id);
    if (!sequence.isUnderWay) this.noteIdle(sequence);
  }

  #leaveIdle(sequence: Sequence): void {
    if (!sequence.idle) return;
    this.#idle.remove(sequence.idle.place);
    sequence.idle = undefined;
    if (this.#idle.size === 0) this.#timer.stop();
  }

  #expire(): void {
    const { maxSequenceIdleTime } = this.#pool.settings;
    const why = `it had no request for ${maxSequenceIdleTime} ms, which is maxSequenceIdleTime`;
    for (let first = this.#idle.first; first?.idle; first = this.#idle.first) {
      if (performance.now() - first.idle.since >= maxSequenceIdleTime) this.lose(why, [first]);
      else {
        this.#timer.noteUse(first.idle.since);
        break;
      }
    }
    this.#onExpired();
  }

  #checkRoom(): void {
    const { name, instances, maxSequences } = this.#pool.settings;
    const isByInstances = this.#pool.signature.facts.isStateInVendor && instances < maxSequences;
    if (this.size < (isByInstances ? instances : maxSequences)) return;
    const advice = isByInstances ? "instances, since its vendor holds one state in each" : "maxSequences";
    throw new TenonError(
      "LIMIT_EXCEEDED",
      `${show(name)} has ${this.size} sequences open; end one, or raise ${advice}`,
    );
  }
}
