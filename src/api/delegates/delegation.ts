// A config's delegates: checking them, finding their libraries, and learning what they took.
import { checkBoolean, checkOptions, checkText } from "../../base/check.ts";
import { codeOf, invalid, messageOf, show, TenonError } from "../../base/error.ts";
import { noteLog } from "../../base/log.ts";
import type { Task } from "../../base/task.ts";
import type { OpenSession } from "../../ffi/session.ts";
import type {
  Accelerator,
  CheckedDelegate,
  DelegateLocator,
  DeviceInfo,
  KnownDelegate,
} from "../backends/descriptor.ts";
import type { NnrtDelegateOptions } from "../backends/list.ts";
import type { Settings } from "../backends/planning.ts";
import { libraryProvider, providerNamed, rankedProviders } from "./providers.ts";

/** An entry of a config's `delegates` that gives an external TFLite delegate by its library. */
export interface Delegate {
  /** This is the library's path, or a bare name for the system's loader. */
  library: string;
  /** The delegate's own options, which it gets as text. */
  options?: Settings;
  /** True leaves the delegate out, with a warning, if it is absent or does not start. By default that is an error. */
  fallback?: boolean;
}

/** An entry of a config's `delegates` that gives a TFLite delegate by its name. */
export interface NamedDelegate {
  /** This is "nnrt", or a name that {@link registerDelegate} added. */
  name: string;
  /** The delegate's own options. They replace those of the same names that it was registered with. */
  options?: NnrtDelegateOptions | Settings;
  /** True leaves the delegate out, with a warning, if it is absent or does not start. By default that is an error. */
  fallback?: boolean;
}

export interface DelegateRequest {
  readonly provider: KnownDelegate;
  readonly locate: DelegateLocator;
  readonly fallback: boolean;
  /** Nobody named it. */
  readonly isAutomatic: boolean;
}

function checkDelegate(value: unknown): DelegateRequest {
  const given = checkOptions(
    typeof value === "string" ? { name: value } : value,
    ["name", "library", "options", "fallback"],
    "A delegate",
  );
  if (given.name !== undefined && given.library !== undefined)
    throw invalid("A delegate has a name or a library, not both");
  const library = given.name === undefined ? checkText(given.library, "A delegate's library") : undefined;
  const provider = library
    ? libraryProvider({ name: library, library })
    : providerNamed(checkText(given.name, "A delegate's name"));
  const fallback = checkBoolean(given.fallback ?? false, "A delegate's fallback");
  return { provider, locate: provider.configure(given.options), fallback, isAutomatic: false };
}

export function checkDelegates(value: unknown): DelegateRequest[] {
  if (value === "auto")
    return rankedProviders().map((provider) => ({
      provider,
      locate: provider.configure(undefined),
      fallback: true,
      isAutomatic: true,
    }));
  if (!Array.isArray(value)) throw invalid(`delegates must be an array or "auto", got ${show(value)}`);
  return Array.from(value, checkDelegate);
}

/** shim/backends/tflite/delegates.c speaks of each delegate that it was given, as metadata with its position. */
const [APPLIED, UNAVAILABLE] = ["applied-delegate", "unavailable-delegate"];
/** It also gives the name and accelerator of a device that the file itself needs, such as an Edge TPU. */
const NEEDED_DEVICE = "needed-device";

/** These are the fields of a load's record that a delegate's report uses. */
interface Report {
  readonly record: string;
  readonly key?: string;
  readonly value?: string;
}

export function isAboutDelegate({ record, key = "" }: Report): boolean {
  return record === "metadata" && [APPLIED, UNAVAILABLE, NEEDED_DEVICE].includes(key.split(" ")[0]);
}

type Outcome = Delegation & { readonly accelerator?: Accelerator | undefined };

export class Delegates {
  /** The libraries of these delegates were found. */
  readonly found: CheckedDelegate[] = [];
  readonly #requests: readonly DelegateRequest[];
  readonly #accelerator: Accelerator | undefined;
  readonly #absences = new Map<DelegateRequest, string>();

  /** `accelerator` is the config's. */
  constructor(requests: readonly DelegateRequest[], accelerator: Accelerator | undefined) {
    const suits = ({ provider }: DelegateRequest) =>
      !accelerator || (provider.accelerator ?? accelerator) === accelerator;
    this.#requests = requests.filter((request) => !request.isAutomatic || suits(request));
    this.#accelerator = accelerator;
  }

  *find(openSession: OpenSession): Task<void> {
    for (const request of this.#requests) {
      try {
        this.found.push({ ...(yield* request.locate(this.#accelerator, openSession)), fallback: request.fallback });
      } catch (error) {
        if (!request.fallback || codeOf(error) !== "BACKEND_NOT_FOUND") throw error;
        this.#absences.set(request, messageOf(error));
      }
    }
  }

  /** With none left, the model goes to the CPU only if that was allowed by name. */
  get acceleratorToPlanFor(): Accelerator | undefined {
    return this.found.length === 0 && this.#mayFallBack ? undefined : this.#accelerator;
  }

  /** `planned` has the model unless a delegate does. */
  conclude(records: readonly Report[], planned: DeviceInfo): { device: DeviceInfo; delegates: Delegation[] } {
    const said = new Map(records.filter(isAboutDelegate).map(({ key, value }) => [key, value]));
    let position = -1;
    const outcomes = this.#requests.map((request): Outcome => {
      const { name, accelerator } = request.provider;
      const unavailable = this.#absences.get(request) ?? said.get(`${UNAVAILABLE} ${++position}`);
      const outcome = unavailable
        ? { name, unavailable }
        : { name, accelerator, ...JSON.parse(said.get(`${APPLIED} ${position}`) ?? "{}") };
      if (!isInUse(outcome)) noteLog(request.isAutomatic ? "info" : "warning", "tenon", whyUnused(outcome));
      return outcome;
    });
    const used = outcomes.find(isInUse);
    const wanted = this.#accelerator;
    const delegated = used && { name: used.device ?? "delegate", accelerator: used.accelerator ?? wanted ?? "cpu" };
    const device: DeviceInfo = { ...planned, ...delegated, ...JSON.parse(said.get(NEEDED_DEVICE) ?? "{}") };
    if (this.found.length > 0 && wanted && device.accelerator !== wanted && !(this.#mayFallBack && !used)) {
      const reason = used ? `The delegate ${show(used.name)} drives the ${device.accelerator}` : whyUnused(outcomes[0]);
      throw new TenonError("UNSUPPORTED", `it does not run on the ${wanted}. ${reason}`);
    }
    return { device, delegates: outcomes.map(({ accelerator: _, ...delegation }) => delegation) };
  }

  get #mayFallBack(): boolean {
    return this.#requests.some(({ fallback, isAutomatic }) => fallback && !isAutomatic);
  }
}

function isInUse({ unavailable, nodes }: Delegation): boolean {
  return !unavailable && (nodes?.some(({ reason }) => !reason) ?? true);
}

function whyUnused({ name, unavailable, nodes: [first] = [] }: Delegation): string {
  if (unavailable) return `The delegate ${show(name)} is left out: ${unavailable}`;
  return `The delegate ${show(name)} took no node${first ? `; ${first.operator} stayed because ${first.reason}` : ""}`;
}

/** What became of one TFLite delegate as the model loaded. An interpreter's `delegates` lists these. */
export interface Delegation {
  /** The delegate's registered name, or else its library. */
  readonly name: string;
  /** Why the delegate was left out, if it was. */
  readonly unavailable?: string;
  /** The device that it uses. Only the NNRt delegate reports this. */
  readonly device?: string;
  /**
   * The nodes that it was offered. Each has the `partition` that took it, or else the `reason` that it stayed on the
   * CPU. Only the NNRt delegate reports this.
   */
  readonly nodes?: readonly {
    readonly subgraph: number;
    readonly index: number;
    readonly operator: string;
    readonly partition?: number;
    readonly reason?: string;
  }[];
}
