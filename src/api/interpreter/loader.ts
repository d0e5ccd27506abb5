// The two stages that turn a Model into a loaded session.
import { os } from "../../base/builtins.ts";
import { codeOf, messageOf, TenonError } from "../../base/error.ts";
import { log, noteLog } from "../../base/log.ts";
import { pause, type Task } from "../../base/task.ts";
import { CLOSE, LOAD } from "../../ffi/abi.ts";

import { Session } from "../../ffi/session.ts";
import { host, shim } from "../../ffi/shim.ts";
import type { BackendDescriptor, DeviceInfo, LoadAttempt } from "../backends/descriptor.ts";
import { detectFormat, formatByContent } from "../backends/format.ts";
import { backendNamed } from "../backends/registry.ts";
import { openRuntime, type Runtime } from "../backends/runtime.ts";
import type { CheckedConfig } from "./config.ts";
import { ModelFiles } from "./files.ts";
import { type LoadRecord, readDescription } from "./info.ts";
import type { ModelParts } from "./model.ts";
import { openSource, type Source } from "./source.ts";

export interface Initialised {
  readonly backend: BackendDescriptor;
  readonly session: Session;
  readonly runtime: Runtime;
  /** Until the model has loaded. */
  source: Source | undefined;
}

export type Loaded = ReturnType<typeof readDescription> & { readonly device: DeviceInfo };

function chooseBackend({ head, label }: Source, wanted: string | undefined): BackendDescriptor {
  const named = wanted === undefined ? undefined : backendNamed(wanted);
  const format = named ? formatByContent(head) : detectFormat(head, label);
  const refuse = (reason: string) => new TenonError("INVALID_MODEL", `Cannot load ${label}: ${reason}`);
  if (!format) {
    if (named) return named;
    throw refuse("its content and its name match no model format. If it is a model, name its backend");
  }
  if (!format.backend)
    throw refuse(`it is ${format.title}, not a model that can be run${format.advice ? `. ${format.advice}` : ""}`);
  if (named && named.name !== format.backend) throw refuse(`it is ${format.title}, which ${named.title} does not read`);
  return backendNamed(format.backend, `Cannot load ${label}: it is ${format.title}. `);
}

/** Chooses the backend, and opens its library. */
export function* initialise(model: ModelParts, { config }: CheckedConfig, signal: AbortSignal): Task<Initialised> {
  const source = yield* openSource(model.files[0], signal);
  const backend = chooseBackend(source, config.backend);
  // The first time, each of these steps loads some of the host's own modules.
  host();
  yield* pause();
  const session = new Session(backend.name);
  try {
    yield* pause();
    return { backend, session, source, runtime: yield* openRuntime(session, backend, config.libraryPath) };
  } catch (error) {
    session.release();
    throw error;
  }
}

/** Vendors count the machine's processors, not those that a container or taskset leaves to this process. */
function threadLimit(): number | undefined {
  const allowed = os().availableParallelism();
  return allowed < shim().tenon_online_cpus() ? allowed : undefined;
}

function* attemptLoad(
  state: Initialised,
  source: Source,
  model: ModelParts,
  attempt: LoadAttempt,
  signal: AbortSignal,
): Task<Loaded> {
  const { session } = state;
  const files = new ModelFiles(session, signal);
  try {
    yield* files.gather(source, model, state.backend);
    signal.throwIfAborted();
    for (const [key, value] of attempt.options) session.addOption(key, value);
    files.send();
  } finally {
    // The shim holds them now, and frees them on its own thread.
    files.release();
  }
  try {
    return { ...readDescription(yield* session.perform<LoadRecord>(LOAD)), device: attempt.device };
  } catch (error) {
    if (!(error instanceof TenonError)) throw error;
    const meaning = state.backend.explain?.(error.message);
    const reason = meaning ? `${meaning}. ${state.backend.title} says: ${error.message}` : error.message;
    throw new TenonError(error.code, `Cannot load ${source.label}: ${reason.trim()}`);
  }
}

/** After a failure the session may hold a model, for the caller to close. */
export function* load(
  state: Initialised,
  model: ModelParts,
  checked: CheckedConfig,
  signal: AbortSignal,
): Task<Loaded> {
  const { backend, session, runtime } = state;
  const source = state.source as Source;
  const { accelerator, threads = threadLimit() } = checked.config;
  const options = checked.backendOptions.get(backend.name);
  const attempts = backend.plan({
    accelerator,
    threads,
    options,
    verbose: log.level === "info",
    head: source.head,
    isOnDisk: source.path !== undefined,
    devices: runtime.devices,
  });

  const failures: string[] = [];
  for (const attempt of attempts) {
    if (failures.length > 0) yield* session.perform(CLOSE);
    try {
      const loaded = yield* attemptLoad(state, source, model, attempt, signal);
      noteLog("info", "tenon", [`Loaded ${source.label} on ${attempt.device.name}`, ...failures].join("\n"));
      return loaded;
    } catch (error) {
      if (codeOf(error) !== "UNSUPPORTED" || attempts.length === 1) throw error;
      failures.push(`${attempt.device.name}: ${messageOf(error).replace(`Cannot load ${source.label}: `, "")}`);
    }
  }
  throw new TenonError(
    "UNSUPPORTED",
    [`Cannot load ${source.label} on the ${accelerator ?? "cpu"}`, ...failures].join("\n  "),
  );
}
