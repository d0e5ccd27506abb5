// What can be found of each backend, without installing anything.
import { messageOf } from "../../base/error.ts";
import { runTaskSync } from "../../base/task.ts";
import { Session } from "../../ffi/session.ts";
import type { BackendDescriptor } from "./descriptor.ts";
import { openFirst, type Runtime } from "./runtime.ts";
import { type Candidate, exclusiveCandidates, usualCandidates } from "./search.ts";

export interface Survey {
  readonly runtime: Runtime | undefined;
  /** The places tried before it, or all of them. */
  readonly rejected: readonly Candidate[];
}

export function surveyBackend(backend: BackendDescriptor): Survey {
  const rejected: Candidate[] = [];
  const candidates = exclusiveCandidates(backend, undefined) ?? usualCandidates(backend);
  const session = new Session(backend.name);
  try {
    return { runtime: runTaskSync(openFirst(session, backend, candidates, rejected)), rejected };
  } catch (error) {
    return {
      runtime: undefined,
      rejected: [...rejected, { origin: "starting it", path: backend.title, problem: messageOf(error) }],
    };
  } finally {
    session.release();
  }
}
