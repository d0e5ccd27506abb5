// What TypeScript knows of a backend. Its other half is a tenon_backend in C (shim/backend.h).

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

/** A vendor's runtime. `tenon backends` lists those that this version runs. */
export type BackendName = (typeof BACKEND_NAMES)[number];
/** A kind of processor. */
export type Accelerator = (typeof ACCELERATORS)[number];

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

/** The makers' package that `tenon install` takes the library from. */
export interface VendorPackage {
  readonly name: string;
  readonly version: string;
  readonly licence: string;
  /** By platform: the library's path in the package, and its SHA-256. */
  readonly libraries: Readonly<Record<string, { readonly path: string; readonly sha256: string }>>;
}

export interface LoadSettings<Options> {
  readonly accelerator: Accelerator | undefined;
  /** Undefined leaves it to the vendor. */
  readonly threads: number | undefined;
  /** Whether the log takes "info" messages. */
  readonly verbose: boolean;
  readonly options: Options | undefined;
  /** The first bytes of the model. */
  readonly head: Uint8Array;
  readonly isOnDisk: boolean;
  readonly devices: readonly DeviceInfo[];
}

/** One way to load a model. If it fails as UNSUPPORTED, the next is tried. */
export interface LoadAttempt {
  readonly device: DeviceInfo;
  readonly options: readonly (readonly [key: string, value: string])[];
}

/** Is given a model piece by piece, and collects the names of the files that it refers to. */
export interface ReferenceFinder {
  readonly add: (piece: Uint8Array) => void;
  readonly names: ReadonlySet<string>;
}

export interface BackendDescriptor<Options = unknown> {
  readonly name: string;
  readonly title: string;
  /** The library that holds the C half, unless that is the shim. */
  readonly module?: string;
  /** Matches the file name of the vendor's library, in any version. */
  readonly libraryPattern: RegExp;
  /** What to ask the system's loader for. */
  readonly systemNames: readonly string[];
  /** Folders under a node_modules folder that may hold the library. */
  installedFolders(): readonly string[];
  readonly package?: VendorPackage;
  /** Whether opening a model may install the package. */
  readonly installsOnDemand?: boolean;
  /** Set before the library loads. */
  readonly environment?: Readonly<Record<string, string>>;
  /** Whether the vendor can use arrays with neither our alignment nor spare bytes behind them. */
  readonly takesAnyMemory?: boolean;

  /** Checks and copies the part of a config that has this backend's name. */
  checkOptions(value: unknown): Options;
  /** Completes what the C half said of a device. */
  describeDevice?(device: DeviceInfo): DeviceInfo;
  /** For a format that names its other files. */
  findReferences?(): ReferenceFinder;
  plan(settings: LoadSettings<Options>): LoadAttempt[];
  /** What a vendor's message means, where that is not plain. */
  explain?(message: string): string | undefined;
}
