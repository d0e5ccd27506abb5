// What TypeScript knows of a backend. Its other half is a tenon_backend in C (shim/backend.h).
import type { Task } from "../../base/task.ts";
import type { Recipe } from "../install/recipe.ts";
import type { OnnxOutline } from "../model/onnx-file.ts";
import type { Candidate } from "./search.ts";

export const BACKEND_NAMES = [
  "onnx",
  "tflite",
  "ncnn",
  "mnn",
  "tnn",
  "paddle",
  "paddle-lite",
  "mindspore",
  "openvino",
  "qnn",
  "snpe",
  "rknn",
  "ascend",
  "nnrt",
] as const;
export const ACCELERATORS = ["cpu", "gpu", "dsp", "npu"] as const;
export const PRECISIONS = ["float32", "float16", "bfloat16"] as const;

/** A vendor's runtime. `tenon backends` lists those that this version runs. */
export type BackendName = (typeof BACKEND_NAMES)[number];
/** A kind of processor. */
export type Accelerator = (typeof ACCELERATORS)[number];
/** The arithmetic that a model's float32 parts are computed in. */
export type Precision = (typeof PRECISIONS)[number];

/** Something that a backend's library can run on. For ONNX Runtime, an execution provider in the build. */
export interface DeviceInfo {
  readonly name: string;
  readonly accelerator: Accelerator;
  readonly id: number;
  /** The vendor's own code, or 0. */
  readonly type: number;
  /** The ids of its cores, where the vendor gives them. */
  readonly cores: readonly number[];
}

/** Options as a backend's C half reads them. A key may repeat. */
export type Pairs = [key: string, value: string][];

/** A TFLite delegate's library, and its options. */
export interface CheckedDelegate {
  readonly library: string;
  readonly options: Pairs;
  /** Whether the load goes on if it does not start. */
  readonly fallback: boolean;
}

/** How fast a device should run, at the cost of power. */
export type Frequency = "low" | "medium" | "high";

/** What a manager tells a backend. Unlike options, these never make a load fail. */
export interface Hints {
  /** Of this model. Undefined outside a manager. */
  readonly instances?: number;
  /** Which of them this is, from 0. */
  readonly instance?: number;
  readonly frequency?: Frequency | undefined;
  /** The same for every instance of one model. */
  readonly shareKey?: string | undefined;
}

export interface LoadSettings<Options> extends Hints {
  readonly title: string;
  readonly accelerator: Accelerator | undefined;
  readonly precision: Precision | undefined;
  /** As the caller gave it. */
  readonly threads: number | undefined;
  /** The processors that the process may use, or an instance's part of them, if that is fewer than the machine's, which vendors count. */
  readonly threadLimit: number | undefined;
  readonly delegates: readonly CheckedDelegate[];
  /** Whether the log takes "info" messages. */
  readonly verbose: boolean;
  readonly options: Partial<Options>;
  /** The id of the model's format. */
  readonly format: string;
  /** Of the model's file and of its second, if it has one; undefined for one that is not on disk. */
  readonly paths: readonly (string | undefined)[];
  /** Of an ONNX file that is well formed. */
  readonly outline: OnnxOutline | undefined;
  readonly library: string;
  readonly version: string;
  readonly devices: readonly DeviceInfo[];
}

/** One way to load a model. If it fails as UNSUPPORTED, the next is tried. */
export interface LoadAttempt {
  readonly device: DeviceInfo;
  readonly options: Pairs;
}

export interface LoadPlan {
  readonly attempts: readonly LoadAttempt[];
  /** For each file: whether the C half must get its bytes, even if it is on disk. */
  readonly inMemory?: readonly boolean[];
  /** Whether the C half gets the paths of the files that the model names and that are beside it. */
  readonly takesFilesBeside?: boolean;
  /** Whether the vendor would map some of those files even so. */
  readonly needsPrivateCopy?: boolean;
  /** Whether the vendor was told of another folder for the files that the model names. */
  readonly findsFilesElsewhere?: boolean;
  /** Reads a structure file first. It may replace the file, and adds its options to every attempt. */
  readonly inspect?: (bytes: Uint8Array) => { readonly bytes?: Uint8Array; readonly options?: Pairs };
}

export interface BackendDescriptor<Options = unknown> {
  readonly name: string;
  readonly title: string;
  /** The library that holds the C half, unless that is the shim. True is this backend's in shim/modules. */
  readonly module?: string | true;
  /** Matches the file name of the vendor's library, in any version. */
  readonly libraryPattern: RegExp;
  /** What to ask the system's loader for. */
  readonly systemNames: readonly string[];
  /** Folders under a node_modules folder that may hold the library. */
  installedFolders?(): readonly string[];
  /** Where the vendor's own installers put it. */
  sdkFolders?(): readonly string[];
  /** Changes the order of the libraries found, or rules some out. */
  arrange?(candidates: Iterable<Candidate>, options: Partial<Options>): Iterable<Candidate>;
  /** Whether `tenon install` has a recipe for it. */
  readonly isInstallable?: boolean;
  /** The recipe that opening a model may follow by itself. */
  readonly onDemand?: Recipe;
  /** To set before this library loads. */
  environment?(library: string): Readonly<Record<string, string>>;
  /** Whether the vendor can use arrays with neither our alignment nor spare bytes behind them. */
  readonly takesAnyMemory?: boolean;
  readonly takesDelegates?: boolean;
  /** Whether the vendor can crash on any model, so that by default each gets a process of its own. */
  readonly isFragile?: boolean;
  /** Whether the C half takes the files that a model names, after the model's own. */
  readonly takesExternalData?: boolean;

  /** Checks and copies the part of a config that has this backend's name. */
  checkOptions(value: unknown): Options;
  /** Throws for a file that its first bytes and its size rule out, before any library is looked for. */
  checkFile?(file: { readonly head: Uint8Array; readonly size: number; readonly label: string }): void;
  /** Completes what the C half said of a device. */
  describeDevice?(device: DeviceInfo): DeviceInfo;
  /** Does the work on files that its options need before a load, and returns the options to plan with. */
  prepare?(options: Options): Task<Options>;
  /** Throws for whatever the backend cannot honour. */
  plan(settings: LoadSettings<Options>): LoadPlan;
  /** What a vendor's message means, where that is not plain. */
  explain?(message: string): string | undefined;
}
