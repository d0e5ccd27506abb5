// What TypeScript knows of a backend once a model needs it. Its other half is a tenon_backend in C (shim/backend.h).
import type { Task } from "../../base/task.ts";
import type { OpenSession } from "../../ffi/session.ts";
import type { Recipe } from "../install/recipe.ts";
import type { TensorInfo } from "../model/info.ts";
import type { OnnxOutline } from "../model/onnx-file.ts";
import type { Source } from "../model/source.ts";
import type { Inspection } from "./board.ts";
import type { Candidate } from "./search.ts";

export const ACCELERATORS = ["cpu", "gpu", "dsp", "npu"] as const;
export const PRECISIONS = ["float32", "float16", "bfloat16"] as const;

/** A kind of processor. */
export type Accelerator = (typeof ACCELERATORS)[number];
/** The arithmetic that a model's float32 parts are computed in. Its inputs and outputs stay float32. */
export type Precision = (typeof PRECISIONS)[number];

/** Something that a backend's library can run on. For ONNX Runtime, it is an execution provider. */
export interface DeviceInfo {
  /** The backend's name for the device, such as "cuda" or "GPU.1". */
  readonly name: string;
  readonly accelerator: Accelerator;
  /** The number that options such as `ascend.device` take. For NNRt, it is the device's place in the list. */
  readonly id: number;
  /** The vendor's own code for the kind of device, such as an `OH_NN_DeviceType`, or 0. */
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
  /** Gives the further options that keep what it compiles in a folder, if it can. */
  readonly cacheIn?: ((folder: string) => Pairs) | undefined;
  /** Whether the load goes on if it does not start. */
  readonly fallback: boolean;
}

/** Finds a delegate's library, and gives its options. It throws BACKEND_NOT_FOUND if it cannot be used here. */
export type DelegateLocator = (
  accelerator: Accelerator | undefined,
  openSession: OpenSession,
) => Task<Omit<CheckedDelegate, "fallback">>;

/** A TFLite delegate that a config can name. */
export interface KnownDelegate {
  readonly name: string;
  readonly rank: number;
  readonly accelerator?: Accelerator | undefined;
  /** Checks a config's options. */
  configure(options: unknown): DelegateLocator;
}

/** How fast a device should run, at the cost of power. Some backends, such as RKNN and Ascend, ignore it. */
export type Frequency = "low" | "medium" | "high";

/** What a manager tells a backend. Unlike options, these never make a load fail. */
export interface Hints {
  /** The model has this many instances. It is undefined outside a manager. */
  readonly instances?: number;
  /** This says which of them is loading, from 0. */
  readonly instance?: number;
  readonly frequency?: Frequency | undefined;
  /** It is the same for every instance of one model. */
  readonly shareKey?: string | undefined;
}

/** A backend's `plan` gets this: the config, the model's file and the library that was found. */
export interface LoadSettings<Options> extends Hints {
  /** The backend's name in messages. */
  readonly title: string;
  readonly accelerator: Accelerator | undefined;
  readonly precision: Precision | undefined;
  /** The number of threads that the config asks for. */
  readonly threads: number | undefined;
  /** How many processors the model may use. A manager divides the process's among a model's instances. */
  readonly processors: number;
  /** The total size of the files in `paths`. */
  readonly modelBytes: number;
  readonly delegates: readonly CheckedDelegate[];
  /** Whether the model has a process of its own. */
  readonly isApart: boolean;
  /** Whether the model was encrypted. If so, nothing that holds its weights may reach a disk. */
  readonly isDecrypted: boolean;
  /** Whether the log takes "info" messages. */
  readonly verbose: boolean;
  /** Whether the config's `state` feeds any output back. */
  readonly feedsBack: boolean;
  /** Whether outputs may be kept for later runs, even if the config feeds none back. */
  readonly keepsValues: boolean;
  /** What `checkOptions` made of the config's entry for this backend. */
  readonly options: Partial<Options>;
  /** The id of the model's format. */
  readonly format: string;
  /** The model's file has a path here, and so has any second file. One that is not on disk has undefined. */
  readonly paths: readonly (string | undefined)[];
  /** Only an ONNX file that is well formed has one. */
  readonly outline: OnnxOutline | undefined;
  /** The path of the vendor's library. */
  readonly library: string;
  /** The version that the C half's `probe` reported. */
  readonly version: string;
  /** The devices that the C half's `probe` reported. */
  readonly devices: readonly DeviceInfo[];
}

/** This much of the settings is known as soon as the library is open. */
export type Wish<Options> = Pick<
  LoadSettings<Options>,
  "format" | "accelerator" | "precision" | "options" | "library" | "version" | "devices"
>;

/** One way to load a model. If it fails as UNSUPPORTED, the next is tried. */
export interface LoadAttempt {
  readonly device: DeviceInfo;
  /** The C half's `load` gets these. */
  readonly options: Pairs;
  readonly growingCaches?: GrowingCaches | undefined;
  /** The vendor ties the device to the thread that opened it. Only a process of the model's own keeps to one thread. */
  readonly isBoundToThread?: boolean;
  /** These variables are set first, in the process that has the model, and they stay set. */
  readonly environment?: Readonly<Record<string, string>> | undefined;
  /** An attempt has this if the vendor can keep what it compiles. It is used only with a `cacheFolder`. */
  readonly cache?: CacheUse | undefined;
}

/** How a vendor keeps a compiled model. Its key has the model's contents, the library, and the attempt's device and options. */
export interface CacheUse {
  /**
   * Gives all the options to load with, in place of the attempt's. `folder` is this model's alone until it closes, and
   * what the vendor writes there is kept. `files` are the checked ones that it starts with, or none. If `model` names
   * one of them, that is loaded in place of all the model's own files.
   */
  use(folder: string, files: readonly string[]): { readonly options: Pairs; readonly model?: string | undefined };
  /** This is whatever else decides the result. A file's absolute path, here or as an option, stands for its size and time. */
  readonly dependsOn?: readonly string[];
  /** A backend's own option gives this in place of the config's `cacheFolder`. */
  readonly folder?: string | undefined;
}

/** A decoder's caches that the vendor extends in place, when it is given one longer buffer as both past and present. */
export interface GrowingCaches {
  /** This input has a column for each token so far, and `tokens` has one for each new token. */
  readonly mask: string;
  readonly tokens: string;
  /** A cache has its tokens along this axis. */
  readonly axis: number;
  /** Each layer has the names of its caches' inputs and outputs. */
  readonly layers: readonly (readonly (readonly [past: string, present: string])[])[];
}

/** The threads that a vendor starts for a model. */
export interface ThreadUse {
  /** A run uses at most this many, with the one that calls the vendor. */
  readonly count: number;
  /** Whether each thread that calls the vendor gets its own, as with OpenMP. */
  readonly isPerCaller?: boolean;
}

/** A backend's `plan` returns this: the attempts to load a model, in order, and how its files must arrive. */
export interface LoadPlan {
  readonly attempts: readonly LoadAttempt[];
  /** The shim checks that the vendor's threads can start. By default they are as many as the caller asked for. */
  readonly threads?: ThreadUse;
  /** This says for each file whether the C half must get its bytes, even if it is on disk. */
  readonly inMemory?: readonly boolean[];
  /** The first file is copied to disk under this name for the length of the load, whatever `inMemory` says. */
  readonly copyName?: string | undefined;
  /** Whether the C half gets the paths of the files that the model names and that are beside it. */
  readonly takesFilesBeside?: boolean;
  /** Whether the vendor would map some of those files even so. */
  readonly needsPrivateCopy?: boolean;
  /** If so, the vendor gets that copy when a file beside the model is a link, as in Hugging Face's cache. */
  readonly refusesLinks?: boolean;
  /** Whether the vendor was told of another folder for the files that the model names. */
  readonly findsFilesElsewhere?: boolean;
  /** Reads a structure file first. It may replace the file, and adds its options to every attempt. */
  readonly inspect?: (bytes: Uint8Array) => { readonly bytes?: Uint8Array; readonly options?: Pairs };
}

/** What a file's header says. */
export interface Header {
  /** The model's name, or "". */
  readonly name: string;
  readonly fields: object;
  /** `tenon info` prints these in place of the fields. */
  readonly shown: object;
}

/** An input, and the shape that it was fed. */
export interface FedInput {
  readonly info: TensorInfo;
  readonly fed: readonly number[];
}

/** A file's first bytes, its size, and its name in messages. */
export type FileStart = Pick<Source, "head" | "size" | "label">;

/** A descriptor tells Tenon how to find a backend's library, check its options and files, and load a model. */
export interface BackendDescriptor<Options = unknown> {
  /** The backend's name in messages. */
  readonly title: string;
  /** The path of the library that exports `tenon_backend_entry`. A built-in backend needs none. */
  readonly module?: string;

  /** The file names of the vendor's library, which Tenon searches for. */
  readonly libraries: readonly string[];
  /** It matches the file name of the vendor's library, in any version. */
  readonly libraryPattern: RegExp;
  /** Gives the folders under a node_modules folder that may hold the library. */
  installedFolders?(): readonly string[];
  /** Gives the folders where the vendor's own installers put the library. */
  sdkFolders?(): readonly string[];
  /** Changes the order of the libraries found, or rules some out. */
  arrange?(candidates: Iterable<Candidate>, options: Partial<Options>): Iterable<Candidate>;
  /** Gives the variables to set before this library loads. */
  environment?(library: string): Readonly<Record<string, string>>;
  /** Gives the ways to install the library, the default first. */
  recipes?(): readonly Recipe[];
  /** Opening a model follows the first recipe by itself, if no library is found. */
  readonly installsOnFirstUse?: boolean;

  /** The vendor can use arrays with neither our alignment nor spare bytes behind them. */
  readonly takesAnyMemory?: boolean;
  /** The backend takes a config's `delegates`. */
  readonly takesDelegates?: boolean;
  /** The C half takes the files that a model names, after the model's own. */
  readonly takesExternalData?: boolean;
  /** The vendor can crash on any model, so by default each gets a process of its own. */
  readonly isFragile?: boolean;

  /** Checks and copies the part of a config that has this backend's name. */
  checkOptions(value: unknown): Options;
  /** Throws for a file that its first bytes and its size rule out, before any library is looked for. */
  checkFile?(file: FileStart): void;
  /** Throws UNSUPPORTED if the library that was found cannot do this. The format's next backend is then tried. */
  checkRuntime?(wish: Wish<Options>): void;
  /** Completes what the C half said of a device. */
  describeDevice?(device: DeviceInfo): DeviceInfo;
  /** Turns what the C half said of a port, by `add_property`, into fields of its description. */
  describeProperty?(key: string, value: string): Partial<TensorInfo>;
  /** Does the work on files that its options need before a load, and returns the options to plan with. */
  prepare?(options: Options): Task<Options>;
  /** Turns a config into attempts to load the model. It must throw for any setting that it cannot honour. */
  plan(settings: LoadSettings<Options>): LoadPlan;
  /** Gives options that make the backend compile for these shapes of its open inputs. Tuning tries them. */
  optionsForShapes?(inputs: readonly FedInput[]): object | undefined;
  /** Says what a vendor's message means, where that is not plain. */
  explain?(message: string, runtime: Pick<LoadSettings<Options>, "library" | "version">): string | undefined;
  /** Whether a failed load's message shows it to be UNSUPPORTED, where only the vendor's printed words tell. */
  meansUnsupported?(message: string): boolean;
  /** With this, `getModelInfo` and `tenon info` do not load the file, and so need no device. */
  readHeader?(file: FileStart): Header;

  /** The backend has never run on its hardware, and the commands say so. */
  readonly isUnproven?: boolean;
  /** `tenon backends` and `tenon verify` print what this finds. */
  readonly inspectBoard?: Inspection;
  /** `tenon verify` sets these options, so that the vendor does nothing to the inputs. */
  readonly withoutPreprocessing?: Partial<Options>;
}

export type Backend = BackendDescriptor & { readonly name: string };
