// The two stages that turn a Model into a loaded session.
import { os } from "../../base/builtins.ts";
import { messageOf, TenonError } from "../../base/error.ts";
import { log, noteLog } from "../../base/log.ts";
import { pause, type Task } from "../../base/task.ts";
import { CLOSE, LOAD } from "../../ffi/abi.ts";
import { Session } from "../../ffi/session.ts";
import { host, shim } from "../../ffi/shim.ts";
import { chooseBackend } from "../backends/choice.ts";
import type { BackendDescriptor, DeviceInfo, LoadPlan } from "../backends/descriptor.ts";
import type { Format } from "../backends/format.ts";
import { openRuntime, type Runtime } from "../backends/runtime.ts";
import type { CheckedConfig } from "./config.ts";
import { ModelFiles } from "./files.ts";
import { type Description, type LoadRecord, readDescription } from "./info.ts";
import type { ModelParts } from "./model.ts";
import { openSecond } from "./second.ts";
import { openSource, type Source } from "./source.ts";

export interface Initialised {
  readonly backend: BackendDescriptor;
  readonly format: Format;
  readonly session: Session;
  readonly runtime: Runtime;
  /** Until the model has loaded. */
  source: Source | undefined;
}

export type Loaded = Description & { readonly device: DeviceInfo };

/** Chooses the backend, and opens its library. */
export function* initialise(
  model: ModelParts,
  { config, backendOptions }: CheckedConfig,
  signal: AbortSignal,
): Task<Initialised> {
  const source = yield* openSource(model.files[0], signal);
  const { backend, format } = chooseBackend(source.head, source.label, config.backend);
  // The first time, each of these steps loads some of the host's own modules.
  host();
  yield* pause();
  const session = new Session(backend.name);
  try {
    yield* pause();
    const runtime = yield* openRuntime(session, backend, config.libraryPath, backendOptions.get(backend.name));
    return { backend, format, session, source, runtime };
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

function explained(error: unknown, backend: BackendDescriptor): string {
  const message = messageOf(error).trim();
  const meaning = backend.explain?.(message);
  return meaning ? `${meaning}. ${backend.title} says: ${message}` : message;
}

function makePlan(
  { backend, format, runtime }: Initialised,
  sources: readonly Source[],
  checked: CheckedConfig,
): LoadPlan {
  const { accelerator, precision, threads } = checked.config;
  if (checked.delegates.length > 0 && !backend.takesDelegates)
    throw new TenonError("UNSUPPORTED", `${backend.title} takes no delegates; they are for the tflite backend`);
  return backend.plan({
    ...runtime,
    title: backend.title,
    accelerator,
    precision,
    threads,
    threadLimit: threadLimit(),
    delegates: checked.delegates,
    options: checked.backendOptions.get(backend.name) ?? {},
    verbose: log.level === "info",
    format: format.id,
    paths: sources.map(({ path }) => path),
  });
}

function* tryEach(state: Initialised, { attempts }: LoadPlan, files: ModelFiles, signal: AbortSignal): Task<Loaded> {
  const { backend, session } = state;
  const { label } = state.source as Source;
  const failures: string[] = [];
  for (const attempt of attempts) {
    if (failures.length > 0) yield* session.perform(CLOSE);
    signal.throwIfAborted();
    for (const [key, value] of [...attempt.options, ...files.options]) session.addOption(key, value);
    files.send();
    // The shim holds them now, and frees them on its own thread.
    if (attempt === attempts.at(-1)) files.release();
    try {
      const description = readDescription(yield* session.perform<LoadRecord>(LOAD));
      noteLog("info", "tenon", [`Loaded ${label} on ${attempt.device.name}`, ...failures].join("\n"));
      return { ...description, device: attempt.device };
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      if (error.code !== "UNSUPPORTED" || attempts.length === 1)
        throw new TenonError(error.code, `Cannot load ${label}: ${explained(error, backend)}`);
      failures.push(`${attempt.device.name}: ${explained(error, backend)}`);
    }
  }
  const kinds = [...new Set(attempts.map(({ device }) => device.accelerator))].join(" or the ");
  throw new TenonError("UNSUPPORTED", [`Cannot load ${label} on the ${kinds}`, ...failures].join("\n  "));
}

/** After a failure the session may hold a model, for the caller to close. */
export function* load(
  state: Initialised,
  model: ModelParts,
  checked: CheckedConfig,
  signal: AbortSignal,
): Task<Loaded> {
  const source = state.source as Source;
  const second = yield* openSecond(model, source, state.format, signal);
  const sources = second ? [source, second] : [source];
  const plan = makePlan(state, sources, checked);
  const files = new ModelFiles(state.session, signal);
  try {
    yield* files.gather(sources, model.externalData, state.backend, plan);
    return yield* tryEach(state, plan, files, signal);
  } finally {
    files.release();
  }
}
