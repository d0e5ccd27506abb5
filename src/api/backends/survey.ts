// What can be found of each backend, without installing anything.
import { messageOf, TenonError } from "../../base/error.ts";
import { runTaskSync, type Task } from "../../base/task.ts";
import { LocalSession } from "../../ffi/local-session.ts";
import type { Backend } from "./descriptor.ts";
import { adviceFor, openFirst, platformProblem, type Runtime } from "./runtime.ts";
import { type Candidate, exclusiveCandidates, usualCandidates } from "./search.ts";

export interface Survey {
  readonly runtime: Runtime | undefined;
  /** The places tried before it, or all of them. */
  readonly rejected: readonly Candidate[];
  /** What to do if it was not found. */
  readonly advice: string;
}

export function surveyBackend(backend: Backend): Survey {
  const problem = platformProblem(backend);
  if (problem) return { runtime: undefined, rejected: [], advice: problem };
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

/** Opens a library that has just been installed, as a model would. It stays if it fails, since the cure may lie elsewhere. */
export function* checkLoads(backend: Backend, library: string): Task<void> {
  const rejected: Candidate[] = [];
  const session = new LocalSession(backend.name);
  try {
    if (yield* openFirst(session, backend, exclusiveCandidates(backend, library) ?? [], rejected)) return;
  } finally {
    session.release();
  }
  const problems = rejected.map(({ problem }) => problem).join("; ");
  throw new TenonError("INSTALL_FAILED", `${backend.title} is at ${library}, but does not load here: ${problems}`);
}
