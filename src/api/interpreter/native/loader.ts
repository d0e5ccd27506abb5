// The two steps that turn a Model into a loaded session.
import { HUNG_AFTER_MS } from "../../../base/cancellation.ts";
import { codeOf, invalid, messageOf, show, TenonError } from "../../../base/error.ts";
import { log, noteLog } from "../../../base/log.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { pause, type Task } from "../../../base/task.ts";
import { CLOSE, DESCRIBE_ONLY, LOAD, POOL_THREADS, TEAM_THREADS } from "../../../ffi/abi.ts";
import type { Session } from "../../../ffi/session.ts";
import { openShim, shim } from "../../../ffi/shim.ts";
import { prepareToWake } from "../../../ffi/wake.ts";
import { chooseBackend, noneOpened, shortlist } from "../../backends/choice.ts";
import type { Backend, DeviceInfo, GrowingCaches, LoadAttempt, LoadPlan, Pairs } from "../../backends/descriptor.ts";
import { allBackends } from "../../backends/registry.ts";
import { isAbsence, openRuntime, type Runtime } from "../../backends/runtime.ts";
import { Delegates, type Delegation, isAboutDelegate } from "../../delegates/delegation.ts";
import { container, isEncrypted } from "../../model/encryption.ts";
import { detectFormat, type Format, TASK_BUNDLE } from "../../model/format.ts";
import { gatherMetadata } from "../../model/metadata/gather.ts";
import type { ModelParts } from "../../model/model.ts";
import type { OnnxOutline } from "../../model/onnx-file.ts";
import { resolveModel } from "../../model/resolve.ts";
import { openSource, type Source } from "../../model/source.ts";
import { refuseTaskBundle } from "../../model/task-bundle.ts";
import { looseWeightsOf, openSecond, outlineOf } from "../../model/weights.ts";
import type { CheckedConfig } from "../config.ts";
import type { Placement } from "../runner.ts";
import type { Caching } from "./cache/caching.ts";
import type { Workspace } from "./cache/workspace.ts";
import { type Description, type LoadRecord, readDescription } from "./description.ts";
import { ModelFiles } from "./files.ts";
import { canIsolate, openIsolatedSession, openSession } from "./sessions.ts";

const cacheCode = onDemand<typeof import("./cache/caching.ts")>(import.meta.url, () => require("./cache/caching.ts"));

/** A model's first file, and where the others are, once any container is decrypted. */
export interface Opened {
  readonly source: Source;
  readonly model: ModelParts;
  /** It is the path that was opened, even if that is a container's. */
  readonly file: string | undefined;
}

export interface Initialised {
  readonly backend: Backend;
  readonly format: Format;
  readonly session: Session;
  readonly runtime: Runtime;
  /** This is kept only until the model has loaded. */
  opened: Opened | undefined;
  /** The vendor keeps what it compiles here. It is closed after the model. */
  workspace?: Workspace | undefined;
}

export type Loaded = Description & {
  readonly device: DeviceInfo;
  readonly growingCaches: GrowingCaches | undefined;
  readonly sharesWeights: boolean;
  readonly cache: Placement["cache"];
  readonly delegates: readonly Delegation[];
};

export function* openFirst(parts: ModelParts, { key, config }: CheckedConfig, signal: AbortSignal): Task<Opened> {
  const model = yield* resolveModel(parts, config.backend, signal);
  const source = yield* openSource(model.files[0], signal);
  const file = "path" in model.files[0] ? model.files[0].path : undefined;
  if (!key && !isEncrypted(source)) return { source, model, file };
  const plain = yield* container().decrypt(source, key, "key");
  const files = model.files[1] ? [plain.files[0], model.files[1]] : plain.files;
  return {
    source: yield* openSource(files[0], signal),
    model: { ...model, files, externalData: [...plain.externalData, ...model.externalData] },
    file,
  };
}

function* openWeights(
  initialised: Initialised,
  { key, subKey }: CheckedConfig,
  signal: AbortSignal,
): Task<Source | undefined> {
  const { model, source } = initialised.opened as Opened;
  const second = yield* openSecond(model, source, initialised.format, signal);
  if (subKey && !second) throw invalid(`A subKey was given, but ${source.label} has no second file`);
  if (!second || !(subKey || isEncrypted(second))) return second;
  return yield* openSource((yield* container().decrypt(second, subKey ?? key, "subKey")).files[0], signal);
}

/** Chooses the backend, and opens its library. */
export function* initialise(model: ModelParts, checked: CheckedConfig, signal: AbortSignal): Task<Initialised> {
  const { config, backendOptions } = checked;
  const opened = yield* openFirst(model, checked, signal);
  const { head, label } = opened.source;
  if (detectFormat(head, label, config.backend) === TASK_BUNDLE) yield* refuseTaskBundle(opened.source);
  const choice = chooseBackend(head, label, config.backend);
  choice.backend.checkFile?.(opened.source);
  const list = shortlist(choice, config, backendOptions);
  const absences: TenonError[] = [];
  yield* pause();
  yield* openShim();
  yield* pause();
  yield* prepareToWake();
  for (const backend of list.backends) {
    let started: Pick<Initialised, "session" | "runtime"> | undefined;
    try {
      const isolates = config.implementation
        ? config.implementation === "isolated"
        : Boolean(backend.isFragile) && canIsolate(backend);
      started = yield* startSession(backend, checked, isolates, signal);
      const { accelerator, precision } = config;
      const options = backendOptions.get(backend.name) ?? {};
      backend.checkRuntime?.({ ...started.runtime, format: choice.format.id, accelerator, precision, options });
      return { backend, format: choice.format, opened, ...started };
    } catch (error) {
      started?.session.release();
      if (!isAbsence(error)) throw error;
      absences.push(error);
      if (backend !== list.backends.at(-1)) noteLog("info", "tenon", error.message);
    }
  }
  throw noneOpened(label, list, absences);
}

/** Opens a session, and in it the backend's library. */
export function* startSession(
  backend: Backend,
  { config, backendOptions, remote, managed }: CheckedConfig,
  isolates: boolean,
  signal: AbortSignal,
): Task<Pick<Initialised, "session" | "runtime">> {
  const session = yield* isolates ? openIsolatedSession(backend) : openSession(backend.name, remote);
  const stop = () => session.interrupt(HUNG_AFTER_MS);
  signal.addEventListener("abort", stop);
  try {
    yield* pause();
    signal.throwIfAborted();
    // The C library would keep what a vendor frees as it loads and closes, and a manager needs that back.
    if (managed) session.addOption("trim", "");
    return {
      session,
      runtime: yield* openRuntime(session, backend, config.libraryPath, backendOptions.get(backend.name)),
    };
  } catch (error) {
    session.release();
    throw error;
  } finally {
    signal.removeEventListener("abort", stop);
  }
}

function explained(error: unknown, { backend, runtime }: Initialised): string {
  const message = messageOf(error).trim();
  const meaning = backend.explain?.(message, runtime);
  return meaning ? `${meaning}. ${backend.title} says: ${message}` : message;
}

/** Gives the folder that keeps what an attempt compiles, if there is one. */
function storeFor({ cache }: LoadAttempt, { config }: CheckedConfig): string | undefined {
  return cache && (cache.folder ?? config.cacheFolder);
}

/** Vendors' options that save a model, compiled or optimised, go by such names. */
const WRITES_MODEL = /cache|dump|optimized_model|ep\.context_(enable|file)/i;

function checkWritesNothing({ attempts }: LoadPlan, checked: CheckedConfig): void {
  const [key] =
    attempts
      .flatMap((attempt): Pairs => [...attempt.options, ["cacheFolder", storeFor(attempt, checked) ?? ""]])
      .find(([name, value]) => WRITES_MODEL.test(name) && !/^(0|false|)$/i.test(value)) ?? [];
  if (!key) return;
  throw new TenonError(
    "UNSUPPORTED",
    `An encrypted model takes no cache or dump, which would hold its plain weights; leave out what sets ${show(key.replace(/^\w+\./, ""))}`,
  );
}

function* findDelegates(backend: Backend, checked: CheckedConfig): Task<Delegates> {
  if (!backend.takesDelegates && checked.delegates.some(({ isAutomatic }) => !isAutomatic)) {
    const takers = allBackends().flatMap(({ name, takesDelegates }) => (takesDelegates ? name : []));
    throw new TenonError(
      "UNSUPPORTED",
      `${backend.title} takes no delegates; they are for the ${takers.join(" or ")} backend`,
    );
  }
  const delegates = new Delegates(backend.takesDelegates ? checked.delegates : [], checked.config.accelerator);
  // Asking what a delegate has must not take a second slot of a shared service.
  yield* delegates.find((name) => openSession(name, checked.remote && { timeout: checked.remote.timeout }));
  return delegates;
}

function* makePlan(
  { backend, format, runtime, session }: Initialised,
  sources: readonly Source[],
  outline: OnnxOutline | undefined,
  checked: CheckedConfig,
  delegates: Delegates,
  processors: number,
): Task<LoadPlan> {
  const { precision, threads, state = {} } = checked.config;
  const options = checked.backendOptions.get(backend.name);
  return backend.plan({
    ...runtime,
    ...checked.managed,
    title: backend.title,
    accelerator: delegates.acceleratorToPlanFor,
    precision,
    threads,
    processors,
    modelBytes: sources.reduce((sum, { size }) => sum + size, 0),
    delegates: delegates.found,
    options: (options && backend.prepare ? ((yield* backend.prepare(options)) as object) : options) ?? {},
    isApart: session.isRemote,
    isDecrypted: Boolean(checked.key || checked.subKey),
    verbose: log.level === "info",
    keepsValues: checked.config.state !== undefined,
    feedsBack: state === "auto" || Object.keys(state).length > 0,
    format: format.id,
    outline,
    paths: sources.map(({ path }) => path),
  });
}

function startCaching(
  { backend, runtime, session, opened }: Initialised,
  { attempts, findsFilesElsewhere }: LoadPlan,
  checked: CheckedConfig,
  signal: AbortSignal,
): Caching | undefined {
  // Files that only the vendor finds could change unnoticed.
  if (checked.isOnlyDescribed || findsFilesElsewhere || !attempts.some((each) => storeFor(each, checked))) return;
  return new (cacheCode().Caching)(session, { backend: backend.name, runtime, place: opened?.file }, signal);
}

/** A load throws this to be tried again in a process of its own. */
export class NeedsProcess extends Error {}

function needsOneThread({ config }: CheckedConfig): Error {
  if (config.implementation === undefined) return new NeedsProcess();
  return new TenonError(
    "UNSUPPORTED",
    'the device works only on the thread that opened it, so it needs a process of its own; leave out implementation: "local"',
  );
}

function* tryEach(
  initialised: Initialised,
  { attempts }: LoadPlan,
  checked: CheckedConfig,
  { files, caching, delegates }: { files: ModelFiles; caching: Caching | undefined; delegates: Delegates },
  signal: AbortSignal,
): Task<Loaded> {
  const { session } = initialised;
  const { label } = (initialised.opened as Opened).source;
  const failures: string[] = [];
  for (const attempt of attempts) {
    if (failures.length > 0) yield* session.perform(CLOSE);
    signal.throwIfAborted();
    for (const [name, value] of Object.entries(attempt.environment ?? {})) session.setEnvironment(name, value);
    const store = storeFor(attempt, checked);
    const perform = function* (options: Pairs, compiled?: string): Task<LoadRecord[]> {
      for (const [key, value] of [...options, ...files.options]) session.addOption(key, value);
      if (compiled) session.addFile("", { path: compiled });
      else files.send();
      // The shim holds them now, and frees them on its own thread.
      if (attempt === attempts.at(-1) && !caching) files.release();
      return yield* session.perform<LoadRecord>(LOAD);
    };
    try {
      if (attempt.isBoundToThread && !session.isRemote && !checked.isOnlyDescribed) throw needsOneThread(checked);
      const [records, workspace] =
        caching && store ? yield* caching.load(store, attempt, perform) : [yield* perform(attempt.options)];
      initialised.workspace = workspace;
      noteLog("info", "tenon", [`Loaded ${label} on ${attempt.device.name}`, ...failures].join("\n"));
      return {
        ...readDescription(
          records.filter((record) => !isAboutDelegate(record)),
          initialised.backend.describeProperty,
        ),
        ...delegates.conclude(records, attempt.device),
        cache: (store ?? checked.config.cacheFolder) ? (workspace?.outcome ?? "unused") : undefined,
        growingCaches: attempt.growingCaches,
        sharesWeights: !session.isRemote && attempt.options.some(([key]) => key === "share"),
      };
    } catch (error) {
      if (!(error instanceof TenonError)) throw error;
      const code = initialised.backend.meansUnsupported?.(error.message) ? "UNSUPPORTED" : error.code;
      if (code !== "UNSUPPORTED" || attempts.length === 1)
        throw new TenonError(code, `Cannot load ${label}: ${explained(error, initialised)}`);
      failures.push(`${attempt.device.name}: ${explained(error, initialised)}`);
    }
  }
  const kinds = [...new Set(attempts.map(({ device }) => device.accelerator))].join(" or the ");
  throw new TenonError("UNSUPPORTED", [`Cannot load ${label} on the ${kinds}`, ...new Set(failures)].join("\n  "));
}

/** After a failure the session may hold a model, for the caller to close. */
export function* load(initialised: Initialised, checked: CheckedConfig, signal: AbortSignal): Task<Loaded> {
  const processors = Math.max(Math.floor(shim().tenon_usable_cpus() / (checked.managed?.instances ?? 1)), 1);
  try {
    return yield* loadFor(processors, initialised, checked, signal);
  } catch (error) {
    const [, shortage] = (codeOf(error) === "LIMIT_EXCEEDED" && TOO_FEW_THREADS.exec(messageOf(error))) || [];
    if (!shortage || checked.config.threads !== undefined || processors === 1) throw error;
    yield* initialised.session.perform(CLOSE);
    const loaded = yield* loadFor(1, initialised, checked, signal);
    noteLog("warning", "tenon", `${initialised.opened?.source.label} runs on one thread, since ${shortage}`);
    return loaded;
  }
}

/** shim/core/threads.c says this. */
const TOO_FEW_THREADS = /more threads, and \d+ can start: (.*)\. Raise/;

function* loadFor(
  processors: number,
  initialised: Initialised,
  checked: CheckedConfig,
  signal: AbortSignal,
): Task<Loaded> {
  const { source, model, file } = initialised.opened as Opened;
  const { format } = initialised;
  const second = yield* openWeights(initialised, checked, signal);
  const sources = second ? [source, second] : [source];
  const delegates = yield* findDelegates(initialised.backend, checked);
  const { state, accelerator } = checked.config;
  // A backend's own options can choose a GPU too.
  const mayLeaveCpu =
    (accelerator ?? "cpu") !== "cpu" || checked.backendOptions.get(initialised.backend.name) !== undefined;
  const outline = yield* outlineOf(source, format, state !== undefined || mayLeaveCpu);
  const plan = yield* makePlan(initialised, sources, outline, checked, delegates, processors);
  if (checked.key || checked.subKey) checkWritesNothing(plan, checked);
  const caching = startCaching(initialised, plan, checked, signal);
  const files = new ModelFiles(initialised.session, signal, caching?.digest);
  try {
    yield* files.gather(sources, model.externalData, outline, initialised.backend, plan);
    const { count, isPerCaller } = plan.threads ?? { count: checked.config.threads ?? 1 };
    if (count > 1) files.options.push([isPerCaller ? TEAM_THREADS : POOL_THREADS, String(count - 1)]);
    if (checked.isOnlyDescribed) files.options.push([DESCRIBE_ONLY, ""]);
    else if (initialised.session.keepFiles || caching) {
      const paths = [...files.paths, ...looseWeightsOf(sources, format)];
      if (caching) caching.paths = paths;
      // A cached attempt keeps its own, which may be the compiled model alone.
      if (!plan.attempts.every((each) => caching && storeFor(each, checked)))
        yield* initialised.session.keepFiles?.(paths) ?? [];
    }
    const loaded = yield* tryEach(initialised, plan, checked, { files, caching, delegates }, signal);
    // A compiled model that stands in for the file lacks some of what the file says of itself.
    const backend = loaded.cache === "hit" ? "" : initialised.backend.name;
    const subject = { source, file, format, backend, graph: loaded.graphs[0] };
    return { ...loaded, metadata: yield* gatherMetadata(loaded.metadata, subject) };
  } finally {
    files.release();
    files.removeCopies();
  }
}
