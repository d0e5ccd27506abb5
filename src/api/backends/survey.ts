// What can be found of each backend, without installing anything.
import { messageOf } from "../../base/error.ts";
import { runTaskSync } from "../../base/task.ts";
import { LocalSession } from "../../ffi/local-session.ts";
import type { Backend } from "./descriptor.ts";
import { adviceFor, openFirst, type Runtime } from "./runtime.ts";
import { type Candidate, exclusiveCandidates, usualCandidates } from "./search.ts";

export interface Survey {
  readonly runtime: Runtime | undefined;
  /** The places tried before it, or all of them. */
  readonly rejected: readonly Candidate[];
  /** What to do if it was not found. */
  readonly advice: string;
}

export function surveyBackend(backend: Backend): Survey {
  const rejected: Candidate[] = [];
  const exclusive = exclusiveCandidates(backend, undefined);
  const candidates = exclusive ?? usualCandidates(backend);
  const advice = adviceFor(backend, exclusive);
  const session = new LocalSession(backend.name);
  try {
    return { runtime: runTaskSync(openFirst(session, backend, candidates, rejected)), rejected, advice };
  } catch (error) {
    return {
      runtime: undefined,
      rejected: [...rejected, { origin: "starting it", path: backend.title, problem: messageOf(error) }],
      advice,
    };
  } finally {
    session.release();
  }
}
