// What a model carries from run to run: the values that its vendor holds, such as TFLite's variables, and the outputs
// that the config's `state` feeds back. The shim keeps those, and only their shapes come here.
import { TenonError } from "../../../base/error.ts";
import { CONTROL, READ_KEPT, RELEASE_KEPT, RESET_STATE } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";
import type { GrowingCaches } from "../../backends/descriptor.ts";
import type { Contents } from "../../tensor/contents.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import type { Config } from "../config.ts";
import type { Port, Ports } from "../ports.ts";
import { RequestReader } from "../reader.ts";
import { freshState, type KeptValue, type State } from "../runner.ts";
import { Feedback } from "./feedback.ts";
import { type FedInputs, Growth } from "./growth.ts";
import { KeptNumbers } from "./kept.ts";
import type { Work } from "./scheduler.ts";
import type { SlotTable } from "./slots.ts";
import { findPairs } from "./state-pairs.ts";

interface StateKinds {
  readonly option: Config["state"];
  readonly growingCaches: GrowingCaches | undefined;
  readonly isInVendor: boolean;
  /** A model that several callers share has no state of its own, so a request that brings none starts fresh. */
  readonly isShared: boolean;
}

/** Keeps each state of one model in step with the runs whose results a caller got, or else refuses to run. */
export class StateKeeper {
  /** Its inputs are those that are fed back. */
  readonly reader: RequestReader;
  readonly numbers: KeptNumbers;
  readonly #session: Session;
  readonly #feedbacks: readonly Feedback[];
  readonly #growth: Growth | undefined;
  readonly #isInVendor: boolean;
  readonly #own: State | undefined;
  /** This is the state of the last run that began. A vendor has the values of this one only. */
  #current: State | undefined;
  /** That run extends these of its values in place. */
  #grown: readonly (KeptValue | undefined)[] | undefined;

  /** It takes the pairs out of `inputs` and `outputs`. */
  constructor(session: Session, table: SlotTable, inputs: Ports, outputs: Ports, kinds: StateKinds) {
    const pairs = findPairs(kinds.option, inputs, outputs);
    this.reader = new RequestReader(
      inputs.extractState(pairs.map(([input]) => input)),
      outputs.extractState(pairs.map(([, output]) => output)),
    );
    const fed = inputs.main.filter(({ packed }) => !packed);
    this.numbers = new KeptNumbers(session);
    this.#session = session;
    const around = { session, table, numbers: this.numbers, reader: this.reader, fed };
    this.#feedbacks = pairs.map((pair) => new Feedback(pair, around));
    this.#growth = kinds.growingCaches && Growth.of(kinds.growingCaches, pairs, inputs);
    this.#isInVendor = kinds.isInVendor;
    this.#current = this.#own = kinds.isShared ? undefined : freshState();
  }

  /** This is the last step before a run goes to the backend. */
  beginRun(feeds: FedInputs, state: State | undefined = this.#own): void {
    if (state) this.#checkKnown(state);
    const feedbacks = this.#feedbacks;
    this.#grown = state && this.#growth?.begin(state, feeds);
    for (let index = 0; index < feedbacks.length; index++) {
      const grown = this.#grown?.[index];
      if (grown) feedbacks[index].placeToGrow(grown);
      else feedbacks[index].place(state?.values[index], state !== undefined);
    }
    this.numbers.send();
    if (this.#isInVendor && (!state || state !== this.#current)) {
      if (this.#current) this.#current.isInDoubt = true;
      this.#session.addOption(RESET_STATE, "");
    }
    if (state) state.isInDoubt = this.#isInVendor;
    this.#current = state;
  }

  /** This is the last step before a caller gets a run's results. Either every value advances, or it throws. */
  endRun(): void {
    const state = this.#current;
    if (!state) return;
    const { values } = state;
    const results = this.#feedbacks.map((feedback, index) => {
      const grown = this.#grown?.[index];
      return grown ? feedback.resultOfGrowing(grown) : feedback.resultFor(values[index]);
    });
    for (let index = 0; index < results.length; index++)
      if (!this.#grown?.[index]) this.#feedbacks[index].advance(values[index], results[index]);
    state.values = results;
    this.#growth?.end(state);
    state.isInDoubt = false;
    state.crashes = this.#session.crashes;
  }

  /** Makes a state fresh that no run is using. Its memory goes with the session's next operation. */
  release(state: State): void {
    for (const [index, feedback] of this.#feedbacks.entries()) feedback.release(state.values[index]);
    Object.assign(state, freshState());
  }

  /** It does nothing but free what has been released. */
  readonly freeing: Work<void, void> = { operation: CONTROL, prepare: () => this.#sendReleases(), collect() {} };

  /** This and the next two are for a model with a state of its own. */
  readonly resetting: Work<void, void> = {
    operation: CONTROL,
    prepare: () => {
      const state = this.#own as State;
      this.release(state);
      for (const feedback of this.#feedbacks) feedback.trim();
      state.isInDoubt = true;
      this.#sendReleases();
      if (this.#isInVendor) this.#session.addOption(RESET_STATE, "");
    },
    collect: () => {
      (this.#own as State).isInDoubt = false;
    },
  };

  readonly reading: Work<Port, Tensor> = {
    operation: READ_KEPT,
    prepare: ({ index }) => {
      const { values } = this.#checkKnown(this.#own as State);
      for (const [at, feedback] of this.#feedbacks.entries())
        feedback.placeForReading(at === index ? values[at] : undefined);
    },
    collect: ({ index }) => this.#feedbacks[index].read(this.#own?.values[index]),
  };

  /** The state takes the contents as its own. */
  readonly writing: Work<readonly [Port, Contents], void> = {
    operation: CONTROL,
    prepare: ([{ index }, contents]) => {
      const { values } = this.#checkKnown(this.#own as State);
      this.#feedbacks[index].release(values[index]);
      values[index] = contents;
      this.#sendReleases();
    },
    collect() {},
  };

  /** A control with no option at all would go to the backend, which may take none. */
  #sendReleases(): void {
    if (this.numbers.hasUnsent) this.numbers.send();
    else this.#session.addOption(RELEASE_KEPT, "");
  }

  #checkKnown(state: State): State {
    const isLost = state.crashes !== undefined && state.crashes !== this.#session.crashes;
    if (!isLost && !state.isInDoubt) return state;
    const cause = isLost ? "lost, since its process has crashed" : "unknown, since a run failed or was given up";
    const advice = state === this.#own ? "call resetState() and start the sequence again" : "start the sequence again";
    throw new TenonError("INVALID_STATE", `The model's state is ${cause}; ${advice}`);
  }
}
