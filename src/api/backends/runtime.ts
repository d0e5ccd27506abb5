// Finds a vendor's library that works, and opens it for a session.

import { codeOf, messageOf, TenonError } from "../../base/error.ts";
import { deepFreeze } from "../../base/freeze.ts";
import { noteLog } from "../../base/log.ts";
import { explainNoexec } from "../../base/noexec.ts";
import { onDemand } from "../../base/on-demand.ts";
import { platformName } from "../../base/places.ts";
import { writeToStderr } from "../../base/stderr.ts";
import type { Task } from "../../base/task.ts";
import { INIT } from "../../ffi/abi.ts";
import { compiledModule } from "../../ffi/compile.ts";
import { hasModule, lackOfModule } from "../../ffi/platforms.ts";
import { findPrebuilt } from "../../ffi/prebuilt.ts";
import type { Session } from "../../ffi/session.ts";
import type { Backend, DeviceInfo } from "./descriptor.ts";
import { loaderProblem } from "./loader-problem.ts";
import { type Candidate, cachedCandidates, exclusiveCandidates, usualCandidates } from "./search.ts";

export const installer: () => typeof import("../install/install.ts") = onDemand(import.meta.url, () =>
  require("../install/install.ts"),
);

export interface Runtime {
  readonly library: string;
  readonly origin: string;
  readonly version: string;
  readonly devices: readonly DeviceInfo[];
}

export interface Rejection extends Candidate {
  /** It is the vendor's library, but of a kind that Tenon cannot use. */
  readonly isUnsupported?: true;
}

type InitRecord =
  | { record: "library"; path: string | null }
  | { record: "version"; version: string | null }
  | ({ record: "device" } & DeviceInfo);

function* loadLibrary(session: Session, library: string): Task<void> {
  session.addOption("library", library);
  yield* session.perform(INIT);
}

/** A module of ours may have to be compiled, which is only worth doing for a vendor's library that loads. */
function* findModule(session: Session, name: string, library: string): Task<string> {
  yield* loadLibrary(session, library);
  const prebuilt = findPrebuilt(name);
  try {
    if (prebuilt) yield* loadLibrary(session, prebuilt);
    if (prebuilt) return prebuilt;
  } catch (error) {
    // It may be for another C library, or a newer libstdc++.
    if (codeOf(error) !== "BACKEND_NOT_FOUND") throw error;
  }
  return yield* compiledModule(name);
}

const ownModules = new Map<string, string>();

function* moduleOf(session: Session, { name, module }: Backend, library: string): Task<string> {
  if (module) return module;
  const found = ownModules.get(name) ?? (yield* findModule(session, name, library));
  ownModules.set(name, found);
  return found;
}

function setEnvironment(session: Session, backend: Backend, library: string): void {
  for (const [name, value] of Object.entries(backend.environment?.(library) ?? {})) session.setEnvironment(name, value);
}

/** Each backend opened this library last in this process. That gets its environment back when another is refused. */
const inUse = new Map<Backend, string>();

function* open(session: Session, backend: Backend, { path, origin, loadFirst }: Candidate): Task<Runtime> {
  setEnvironment(session, backend, path);
  try {
    if (loadFirst) yield* loadLibrary(session, loadFirst);
  } catch (error) {
    // Then nothing else in the process can use it either.
    if (!isAbsence(error)) throw error;
  }
  session.addOption("module", yield* moduleOf(session, backend, path));
  session.addOption("library", path);

  const runtime = { library: path, origin, version: "", devices: [] as DeviceInfo[] };
  for (const entry of yield* session.perform<InitRecord>(INIT)) {
    if (entry.record === "version") runtime.version = entry.version ?? "";
    else if (entry.record === "library") runtime.library = /[/\\]/.test(path) ? path : (entry.path ?? path);
    else {
      const { record: _, ...device } = entry;
      runtime.devices.push(backend.describeDevice?.(device) ?? device);
    }
  }
  if (!session.isRemote) inUse.set(backend, path);
  return deepFreeze(runtime);
}

/** Whether opening a library failed in a way that leaves others worth trying. */
export function isAbsence(error: unknown): error is TenonError {
  return error instanceof TenonError && (error.code === "BACKEND_NOT_FOUND" || error.code === "UNSUPPORTED");
}

/** Adds each candidate that fails to `rejected`, with its problem. */
export function* openFirst(
  session: Session,
  backend: Backend,
  candidates: Iterable<Candidate>,
  rejected: Rejection[],
  options: object = {},
): Task<Runtime | undefined> {
  for (const candidate of backend.arrange?.(candidates, options) ?? candidates) {
    try {
      if (!candidate.problem) return yield* open(session, backend, candidate);
      rejected.push(candidate);
    } catch (error) {
      if (!isAbsence(error)) throw error;
      const earlier = inUse.get(backend);
      if (earlier) setEnvironment(session, backend, earlier);
      rejected.push({
        ...candidate,
        problem: loaderProblem(explainNoexec(messageOf(error)), candidate.path),
        ...(codeOf(error) === "UNSUPPORTED" && { isUnsupported: true }),
      });
    }
  }
  return undefined;
}

export function describeRejection({ path, origin, problem }: Candidate): string {
  return `${path} (${origin}): ${problem}`;
}

/** Says why a platform cannot have the backend at all, if it cannot. One with a module of its own always can. */
export function platformProblem({ name, title, module }: Backend, platform?: string): string | undefined {
  return module || hasModule(name, platform) ? undefined : lackOfModule(title);
}

/** Says what to do when no library was found. `exclusive` is from `exclusiveCandidates`. */
export function adviceFor(backend: Backend, exclusive: readonly Candidate[] | undefined): string {
  if (exclusive) return `fix: correct ${exclusive[0].origin}, or leave it out to search the usual places`;
  return `fix: ${backend.recipes ? `run \`tenon install ${backend.name}\`, or ` : ""}pass { libraryPath }`;
}

export function* openRuntime(
  session: Session,
  backend: Backend,
  libraryPath: string | undefined,
  options?: object,
): Task<Runtime> {
  const problem = platformProblem(backend);
  if (problem) throw new TenonError("UNSUPPORTED", problem);
  const rejected: Rejection[] = [];
  const exclusive = exclusiveCandidates(backend, libraryPath);
  let runtime = yield* openFirst(session, backend, exclusive ?? usualCandidates(backend), rejected, options);
  const advice = [adviceFor(backend, exclusive)];
  if (!runtime && !exclusive && backend.installsOnFirstUse && backend.recipes) {
    try {
      const announce = (message: string) => writeToStderr(`[tenon] ${message}. TENON_OFFLINE=1 forbids this.\n`);
      yield* installer().install(backend, installer().defaultRecipe(backend.recipes()), { announce });
      runtime = yield* openFirst(session, backend, cachedCandidates(backend), rejected);
    } catch (error) {
      advice.unshift(messageOf(error));
    }
  }
  const tried = rejected.map((candidate) => `tried ${describeRejection(candidate)}`);
  if (!runtime) {
    throw new TenonError(
      rejected.some(({ isUnsupported }) => isUnsupported) ? "UNSUPPORTED" : "BACKEND_NOT_FOUND",
      [`Cannot load ${backend.title} on ${platformName()}`, ...tried, ...advice].join("\n  "),
    );
  }
  noteLog("info", "tenon", [`Using ${backend.title} ${runtime.version} at ${runtime.library}`, ...tried].join("\n"));
  return runtime;
}
