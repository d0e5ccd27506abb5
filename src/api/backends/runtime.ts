// Finds a vendor's library that works, and opens it for a session.
import { codeOf, messageOf, TenonError } from "../../base/error.ts";
import { deepFreeze } from "../../base/freeze.ts";
import { noteLog } from "../../base/log.ts";
import { platformName } from "../../base/places.ts";
import type { Task } from "../../base/task.ts";
import { INIT } from "../../ffi/abi.ts";
import type { Session } from "../../ffi/session.ts";
import { checkStatus, cString, shim } from "../../ffi/shim.ts";
import type { BackendDescriptor, DeviceInfo } from "./descriptor.ts";
import { install } from "./install.ts";
import { type Candidate, cachedCandidates, exclusiveCandidates, usualCandidates } from "./search.ts";

export interface Runtime {
  readonly library: string;
  readonly origin: string;
  readonly version: string;
  readonly devices: readonly DeviceInfo[];
}

type InitRecord =
  | { record: "library"; path: string | null }
  | { record: "version"; version: string }
  | ({ record: "device" } & DeviceInfo);

function* open(session: Session, backend: BackendDescriptor, { path, origin }: Candidate): Task<Runtime> {
  for (const [name, value] of Object.entries(backend.environment ?? {})) {
    checkStatus(shim().tenon_set_environment(cString(name), cString(value)));
  }
  session.addOption("backend", backend.name);
  session.addOption("library", path);
  if (backend.module) session.addOption("module", backend.module);

  const runtime = { library: path, origin, version: "", devices: [] as DeviceInfo[] };
  for (const entry of yield* session.perform<InitRecord>(INIT)) {
    if (entry.record === "version") runtime.version = entry.version;
    else if (entry.record === "library") runtime.library = path.includes("/") ? path : (entry.path ?? path);
    else {
      const { record: _, ...device } = entry;
      runtime.devices.push(backend.describeDevice?.(device) ?? device);
    }
  }
  return deepFreeze(runtime);
}

/** Adds each candidate that fails to `rejected`, with its problem. */
export function* openFirst(
  session: Session,
  backend: BackendDescriptor,
  candidates: Iterable<Candidate>,
  rejected: Candidate[],
): Task<Runtime | undefined> {
  for (const candidate of candidates) {
    try {
      if (!candidate.problem) return yield* open(session, backend, candidate);
      rejected.push(candidate);
    } catch (error) {
      if (codeOf(error) !== "BACKEND_NOT_FOUND") throw error;
      const problem = messageOf(error).replace(`${candidate.path}: `, "");
      rejected.push({
        ...candidate,
        problem: problem.replace(/^cannot open shared object file: No such file.*/, "not found"),
      });
    }
  }
  return undefined;
}

export function describeRejection({ path, origin, problem }: Candidate): string {
  return `${path} (${origin}): ${problem}`;
}

/** What to do when no library was found. `exclusive` is from `exclusiveCandidates`. */
export function adviceFor(backend: BackendDescriptor, exclusive: readonly Candidate[] | undefined): string {
  if (exclusive) return `fix: correct ${exclusive[0].origin}, or leave it out to search the usual places`;
  return `fix: ${backend.package ? `run \`tenon install ${backend.name}\`, or ` : ""}pass { libraryPath }`;
}

export function* openRuntime(
  session: Session,
  backend: BackendDescriptor,
  libraryPath: string | undefined,
): Task<Runtime> {
  const rejected: Candidate[] = [];
  const exclusive = exclusiveCandidates(backend, libraryPath);
  let runtime = yield* openFirst(session, backend, exclusive ?? usualCandidates(backend), rejected);
  const advice = [adviceFor(backend, exclusive)];
  if (!runtime && !exclusive && backend.installsOnDemand) {
    try {
      yield* install(backend, (message) => process.stderr.write(`[tenon] ${message}. TENON_OFFLINE=1 forbids this.\n`));
      runtime = yield* openFirst(session, backend, cachedCandidates(backend), rejected);
    } catch (error) {
      advice.unshift(messageOf(error));
    }
  }
  const tried = rejected.map((candidate) => `tried ${describeRejection(candidate)}`);
  if (!runtime) {
    throw new TenonError(
      "BACKEND_NOT_FOUND",
      [`Cannot load ${backend.title} on ${platformName()}`, ...tried, ...advice].join("\n  "),
    );
  }
  noteLog("info", "tenon", [`Using ${backend.title} ${runtime.version} at ${runtime.library}`, ...tried].join("\n"));
  return runtime;
}
