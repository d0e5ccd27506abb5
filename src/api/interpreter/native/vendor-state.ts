// The values that a vendor keeps from run to run, such as TFLite's variables.
import { TenonError } from "../../../base/error.ts";
import { RESET_STATE } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";

/** Keeps a run from using a state that no caller can know. */
export class VendorState {
  readonly #session: Session;
  readonly #isFreshForEachRun: boolean;
  /** A run began and its caller got no results, so the state may be the old one, the new one or part of each. */
  #isInDoubt = false;

  /** A model that several callers share must be fresh for each run. */
  constructor(session: Session, isFreshForEachRun: boolean) {
    this.#session = session;
    this.#isFreshForEachRun = isFreshForEachRun;
  }

  /** The last step before a run goes to the backend. */
  beginRun(): void {
    if (this.#isFreshForEachRun) this.beginReset();
    else if (this.#isInDoubt)
      throw new TenonError(
        "INVALID_STATE",
        "The model's state is unknown, since a run failed or was given up; call resetState() and start the sequence again",
      );
    this.#isInDoubt = true;
  }

  /** Makes the session's next operation reset the state first. */
  beginReset(): void {
    this.#isInDoubt = true;
    this.#session.addOption(RESET_STATE, "");
  }

  /** Says that the run or the reset has succeeded. */
  confirm(): void {
    this.#isInDoubt = false;
  }
}
