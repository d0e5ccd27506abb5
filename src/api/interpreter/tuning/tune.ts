// `Interpreter.tune`: looks for the backend, the thread count and the fixed shapes with which a model runs fastest.
import { readCancellation } from "../../../base/cancellation.ts";
import { checkBoolean, checkOptions, isRecord } from "../../../base/check.ts";
import { type ErrorCode, invalid, show, TenonError } from "../../../base/error.ts";
import { runTask } from "../../../base/task.ts";
import { shim } from "../../../ffi/shim.ts";
import { chooseBackend } from "../../backends/choice.ts";
import { backendNamed } from "../../backends/registry.ts";
import { isQuantized, type TensorInfo } from "../../model/info.ts";
import { keptParts, takeInventory } from "../../model/inventory.ts";
import { type ModelParts, type ModelSource, partsOf, toModel, withProgress } from "../../model/model.ts";
import type { DownloadOptions } from "../../model/progress.ts";
import { type CheckedConfig, type Config, checkConfig } from "../config.ts";
import { openFirst } from "../native/loader.ts";
import type { Outputs } from "../runner.ts";
import { type Agreement, agreementOf, DEFAULT_TOLERANCE } from "./agreement.ts";
import { Contender, closeAll, median, type Workload } from "./contender.ts";

/**
 * Options of `Interpreter.tune`.
 *
 * A quantised output may be four steps off. An output that is neither that nor floats must be equal.
 */
export interface TuneOptions extends DownloadOptions {
  /**
   * Every trial starts from this config. If it has a `backend` or `threads`, no other is tried. With a `state`, each
   * run starts from a fresh state, and the state that it leaves is compared too.
   */
  config?: Config;
  /**
   * Whether to try configs that fix the feeds' shapes, with `onnx.dimensions` or `openvino.exactShapes`. Pass false if
   * later feeds will have other shapes. The default is true, but a stateful model's shapes are never fixed.
   */
  fixShapes?: boolean;
  /** An output of floats may differ by this times its largest value. The default is 0.001. */
  tolerance?: number;
  /** How long each trial is timed for. The default is 0.6. */
  seconds?: number;
}

/** One config that tuning tried. It has a time if it ran and agreed. */
export interface Trial extends Partial<Agreement> {
  /** These are the options that the trial added to the config. */
  readonly config: Config;
  /** The milliseconds that one run took. */
  readonly time?: number;
  /**
   * How many times as fast the trial ran as the first one, which is the file's usual backend with its defaults. The two
   * take turns, and this is the median of their ratios.
   */
  readonly speedup?: number;
  /** Says why the model did not load or run. A backend that is not installed gives `BACKEND_NOT_FOUND`. */
  readonly error?: { readonly code: ErrorCode; readonly message: string };
}

/** What `Interpreter.tune` found. */
export interface Tuning {
  /** Give this to `Interpreter.open`. It includes your own `config`, apart from any key, and can be saved as JSON. */
  readonly config: Config;
  /** The config was made from this one of `trials`. */
  readonly chosen: Trial;
  /** Every config that was tried, in order. */
  readonly trials: readonly Trial[];
}

const DEFAULT_SECONDS = 0.6;
/** A trial and the reference take turns, so that a change in the machine's load affects both. */
const ROUNDS = 5;
/** A later trial is the more special, so it must be this much faster to be chosen. That also keeps out noise. */
const LEAST_GAIN = 1.05;
/** A trial ends after its first round if it has less than this share of the best speed. */
const HOPELESS = 0.5;

/** Gives the backends that read a model's file, with the usual one first. */
export async function readersOf(model: ModelParts, checked: CheckedConfig): Promise<readonly string[]> {
  const { source } = await runTask(openFirst(model, checked, new AbortController().signal));
  return chooseBackend(source.head, source.label, checked.config.backend).format.backends;
}

function threadCounts(): number[] {
  const most = shim().tenon_usable_cpus();
  return Array.from({ length: Math.ceil(Math.log2(most)) + 1 }, (_, power) => Math.min(2 ** power, most));
}

function stepOf(info: TensorInfo): number {
  const channels = info.channelQuantization?.channels ?? (info.quantization ? [info.quantization] : []);
  return isQuantized(info) ? channels.reduce((largest, { scale }) => Math.max(largest, scale), 0) : 0;
}

/** Records are merged at any depth, so that the dimensions which a trial fixes join those of the caller. */
function merged<T extends object>(base: T, added: T): T {
  const entries = Object.entries(added).map(([key, value]) => {
    const old = base[key as keyof T];
    return [key, isRecord(old) && isRecord(value) ? merged<object>(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

const isBetter = (trial: Trial, best: Trial): boolean => (trial.speedup ?? 0) > (best.speedup ?? 0) * LEAST_GAIN;

type Settings = Required<Omit<TuneOptions, keyof DownloadOptions>> & { readonly rehearses: boolean };

class Search {
  readonly trials: Trial[];
  readonly #workload: Workload;
  readonly #settings: Settings;
  readonly #reference: Contender;
  readonly #wanted: Outputs;

  constructor(workload: Workload, settings: Settings, reference: Contender, wanted: Outputs, time: number) {
    this.#workload = workload;
    this.#settings = settings;
    this.#reference = reference;
    this.#wanted = wanted;
    const config = { backend: reference.facts.placement.backend };
    this.trials = [{ config, time, speedup: 1, agrees: true, difference: 0 }];
  }

  get best(): Trial {
    return this.trials.reduce((best, trial) => (isBetter(trial, best) ? trial : best));
  }

  /** Tries a backend's defaults, then its fixed shapes, and then each thread count with the better of those. */
  async explore(backend: Config["backend"] & string): Promise<void> {
    const { placement } = this.#reference.facts;
    let best = backend === placement.backend ? this.trials[0] : await this.#try({ backend });
    if (best.error?.code === "BACKEND_NOT_FOUND") return;
    const fixed = this.#optionsThatFixShapes(backend);
    const withShapes = fixed && (await this.#try({ backend, [backend]: fixed }));
    if (withShapes && isBetter(withShapes, best)) best = withShapes;
    if (!best.agrees || this.#settings.config.threads || placement.accelerator !== "cpu") return;
    for (const threads of threadCounts()) if ((await this.#try({ ...best.config, threads })).error) return;
  }

  /** Noise makes the best of many trials look too good, so a winner races again, and its slower race counts. */
  async confirm(): Promise<void> {
    const confirmed = new Set([this.trials[0]]);
    for (let best = this.best; !confirmed.has(best); best = this.best) {
      const again = await this.#trialOf(best.config, false);
      const slower = (again.speedup ?? 0) < (best.speedup ?? 0) ? again : best;
      this.trials[this.trials.indexOf(best)] = slower;
      confirmed.add(slower);
    }
  }

  /** A model with state is left alone, since its later runs can have other shapes than its first. */
  #optionsThatFixShapes(backend: string): object | undefined {
    const { inputs, stateful } = this.#reference.facts.graph;
    if (!this.#settings.fixShapes || stateful) return undefined;
    const shapes = this.#reference.fedShapes();
    const open = inputs.flatMap((info, at) => {
      const fed = shapes[at];
      return fed && !info.kind && (info.shape?.includes(-1) ?? true) ? [{ info, fed }] : [];
    });
    return open.length > 0 ? backendNamed(backend).optionsForShapes?.(open) : undefined;
  }

  async #try(config: Config): Promise<Trial> {
    // A thread count is only tried with a config that has run.
    const trial = await this.#trialOf(config, this.#settings.rehearses && !config.threads);
    this.trials.push(trial);
    return trial;
  }

  async #trialOf(config: Config, rehearses: boolean): Promise<Trial> {
    const found = await this.#measure(config, rehearses).catch((error) => {
      if (!(error instanceof TenonError) || this.#workload.signal?.aborted) throw error;
      return { error: { code: error.code, message: error.message } };
    });
    return { config, ...found };
  }

  async #measure(added: Config, rehearses: boolean): Promise<Partial<Trial>> {
    const config = merged(this.#settings.config, added);
    if (rehearses) await Contender.rehearse(this.#workload, config);
    return Contender.with(this.#workload, config, async (contender) => {
      const agreement = this.#agreementWith(await contender.answer());
      return agreement.agrees ? { ...(await this.#race(contender)), ...agreement } : agreement;
    });
  }

  /** Outputs are matched by name, since the caller's program will read them so. */
  #agreementWith(got: Outputs): Agreement {
    const comparisons = this.#reference.compared.map((info) => ({
      output: info.name,
      wanted: this.#wanted[info.name],
      got: got[info.name],
      step: stepOf(info),
    }));
    const agreement = agreementOf(comparisons, this.#settings.tolerance);
    closeAll(Object.values(got));
    return agreement;
  }

  async #race(contender: Contender): Promise<Pick<Trial, "time" | "speedup">> {
    const turn = turnOf(this.#settings);
    const [times, speedups]: number[][] = [[], []];
    do {
      const usual = await this.#reference.time(turn);
      const time = await contender.time(turn);
      times.push(time);
      speedups.push(usual / time);
    } while (times.length < ROUNDS && Math.max(...speedups) > HOPELESS * (this.best.speedup ?? 0));
    return { time: median(times), speedup: median(speedups) };
  }
}

const turnOf = ({ seconds }: Settings): number => (1000 * seconds) / (2 * ROUNDS);

function checkAmount(value: unknown, what: string): number {
  if (typeof value === "number" && value >= 0 && Number.isFinite(value)) return value;
  throw invalid(`${what} must be a finite number that is not negative, got ${show(value)}`);
}

/** With `rehearses`, a config that crashes its vendor is found out in another process, before it is timed. */
export async function tune(source: ModelSource, feeds: unknown, options: unknown, rehearses = false): Promise<Tuning> {
  const given = checkOptions(options, ["config", "fixShapes", "tolerance", "seconds", "signal", "onProgress"], "tune");
  const { signal } = readCancellation(given.signal, undefined);
  const checked = checkConfig(given.config);
  const settings: Settings = {
    config: { ...(given.config as Config) },
    fixShapes: checkBoolean(given.fixShapes ?? true, "fixShapes"),
    tolerance: checkAmount(given.tolerance ?? DEFAULT_TOLERANCE, "tolerance"),
    seconds: checkAmount(given.seconds ?? DEFAULT_SECONDS, "seconds"),
    rehearses,
  };
  const { backend, libraryPath } = checked.config;
  const parts = withProgress(partsOf(toModel(source)), given.onProgress);
  const model = keptParts(parts, await runTask(takeInventory(parts, backend, signal ?? new AbortController().signal)));
  const others = backend || libraryPath ? [] : await readersOf(model, checked);
  const workload = { model, feeds, signal };

  if (rehearses) await Contender.rehearse(workload, settings.config);
  return Contender.with(workload, settings.config, async (reference) => {
    const wanted = await reference.answer();
    try {
      const search = new Search(workload, settings, reference, wanted, await reference.time(turnOf(settings)));
      for (const name of new Set([reference.facts.placement.backend, ...others])) await search.explore(name as "onnx");
      await search.confirm();
      const { best: chosen, trials } = search;
      return { config: merged(checked.config, chosen.config), chosen, trials };
    } finally {
      closeAll(Object.values(wanted));
    }
  });
}
