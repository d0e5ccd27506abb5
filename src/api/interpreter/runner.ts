// What an Interpreter needs of whatever has its model. native/ and http/ each implement it.
import type { Cancellation } from "../../base/cancellation.ts";
import type { Accelerator, Pairs } from "../backends/descriptor.ts";
import type { BackendOptions } from "../backends/list.ts";
import type { GraphInfo, ModelMetadata, TensorInfo } from "../model/info.ts";
import type { Contents } from "../tensor/contents.ts";
import type { Value } from "../tensor/packed.ts";
import type { Dims } from "../tensor/shape.ts";
import type { Tensor } from "../tensor/tensor.ts";
import type { BoundTensors, Store } from "./bound.ts";
import type { Port, Ports } from "./ports.ts";
import type { PreparedInput } from "./prepared.ts";
import type { RequestReader } from "./reader.ts";

/** Where a model runs. */
export interface Placement {
  /** The backend's name. For a model on another maker's server, this is the platform that the server names. */
  readonly backend: keyof BackendOptions | (string & {});
  /** The version of the vendor's library, or of another maker's server. */
  readonly version: string;
  /** The vendor's library. It is "" for a model on a server. */
  readonly library: string;
  /** This is "unknown" only on another maker's server. */
  readonly accelerator: Accelerator | "unknown";
  /** The id of the process that has the model. It is 0 for a model on a server. */
  readonly pid: number;
  /** Says whether the `cacheFolder` had the compiled model. It is "unused" if the backend keeps none. */
  readonly cache?: "hit" | "miss" | "unused";
  /** The model's URL, if it is on a server. */
  readonly url?: string;
}

/** What is known of a loaded model. */
export interface Facts {
  readonly graphs: readonly GraphInfo[];
  /** The graph that is run. */
  readonly graph: GraphInfo;
  /** These are the inputs that the config's `state` took out of the graph's. */
  readonly stateInputs?: readonly TensorInfo[];
  readonly metadata: ModelMetadata;
  readonly placement: Placement;
}

/** One input's value, in its port's own type and layout. An input that is left out has none. */
export type CheckedFeed = Contents | PreparedInput | undefined;

/** An output that a request asks for, and the form to give it in. */
export interface WantedOutput {
  readonly port: Port;
  readonly dequantizes: boolean;
  readonly into: Tensor | undefined;
  /** This asks for an array that is all of its buffer, and so neither aligned nor padded, where that saves a copy. */
  readonly isBare?: boolean;
}

/** This is a value that the shim keeps under the number `kept`. */
export interface KeptValue {
  readonly dims: Dims;
  readonly kept: number;
  /** A cache that grows in place is the start of a buffer of this shape. */
  readonly bufferDims?: Dims;
}

/** A state has one for each output that it feeds back. It is contents if it was set, or had to be converted. */
export type StateValue = KeptValue | Contents;

/** This is what one sequence of runs has left in a model. Only the runner that it first ran in may read or change it. */
export interface State {
  /** They are in the order of the state inputs. One that is fresh is undefined. */
  values: (StateValue | undefined)[];
  /** A run began and its caller got no results, so the vendor's values may be the old, the new or part of each. */
  isInDoubt: boolean;
  /** The session had crashed this often by the last run that left something in its process. */
  crashes: number | undefined;
}

export const freshState = (): State => ({ values: [], isInDoubt: false, crashes: undefined });

/** The arguments of a run, read and checked. Using one runs none of the caller's code. */
export interface Request {
  readonly inputs: Ports;
  /** There is one for each of `inputs`. It may be the caller's own memory, until `holdRequest` has copied it. */
  readonly feeds: CheckedFeed[];
  readonly wanted: readonly WantedOutput[];
  /** Whether the caller listed the outputs. */
  readonly listsOutputs: boolean;
  readonly cancellation: Cancellation;
  /** If so an input is a batch of no items, and `emptyResults` answers in place of a runner. */
  readonly isEmpty?: boolean;
  /** The backend's C half gets these for this run only. */
  readonly backendOptions?: Pairs | undefined;
  /** The run goes on from this state, and not from the model's own. */
  readonly state?: State | undefined;
}

export type Outputs = Record<string, Value>;

/** A runner takes checked requests and gives outputs. While it cannot run, `reader` and every run throw the reason. */
export interface Runner {
  /** This is true from the moment that `close` is called. */
  readonly closed: boolean;
  /** These can still be read after closing. */
  readonly facts: Facts;
  readonly reader: RequestReader;

  /** It has read the feeds by the time it returns, and borrows the tensors of `into` until it settles. */
  run(request: Request): Promise<Outputs>;
  runSync(request: Request): Outputs;
  /** These three take their turn among the runs. `setState` has read its value by the time it returns. */
  resetState(): Promise<void>;
  getState(key: unknown): Promise<Tensor>;
  setState(key: unknown, value: unknown): Promise<void>;

  /** Makes the memory for one bound tensor. */
  createStore(port: Port): Store;
  /** Runs on the bound inputs, between `bound.begin` and `bound.end`. It calls `onSettled` unless it throws. */
  invoke(bound: BoundTensors, cancellation: Cancellation, onSettled: () => void): Promise<void>;
  invokeSync(bound: BoundTensors, timeout: number | undefined): void;
  /** Says why the vendor would not use a port's bound tensor, or else this tensor, where it is. */
  whyCopied(isOutput: boolean, key: unknown, tensor: Contents | undefined): string | undefined;

  /** Refuses new work at once. The promise waits for what is running. */
  close(): Promise<void>;
}
