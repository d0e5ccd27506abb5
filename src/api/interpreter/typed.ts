// The types that a signature gives an interpreter. Nothing here exists at run time.
import type { DType, NumericDType, TensorData } from "../tensor/dtype.ts";
import type { Tensor } from "../tensor/tensor.ts";
import type { Interpreter } from "./interpreter.ts";
import type { OpenOptions } from "./opening.ts";
import type { Frames, Preprocessor } from "./prepared.ts";
import type { RunOptions } from "./reader.ts";
import type { Signature, TensorSignature } from "./signature.ts";

/** An element of this dtype is this kind of plain value in a result's Map. */
type PlainOf<D> = D extends "string"
  ? string
  : D extends "bool"
    ? boolean
    : D extends "int64" | "uint64"
      ? bigint
      : number;

/** Whole numbers also feed 64-bit integers, and 0 and 1 feed a bool. */
type PlainFor<D> = D extends "string" ? string : PlainOf<D> | number;

type TensorFeed<D extends DType> = Tensor<D> | TensorData<D> | readonly PlainFor<D>[] | PlainFor<D>;

type FeedFor<T extends TensorSignature> =
  | (T extends { optional: true } ? null : never)
  | (T extends { keyDtype: infer Key }
      ? Repeated<T, ReadonlyMap<PlainFor<Key>, PlainFor<T["dtype"]>>>
      : T extends { kind: "sequence" }
        ? readonly Tensor<T["dtype"]>[]
        : TensorFeed<T["dtype"] | (T extends { quantized: true } ? "float32" : never)>);

type Repeated<T, Item> = T extends { kind: "sequence" } ? Item[] : Item;

/** `Native` is the option `native`. Where that is a list, a quantised output can have either dtype. */
type ResultDType<T extends TensorSignature, Native> = T extends { quantized: true }
  ? Native extends true
    ? T["dtype"]
    : Native extends false | undefined
      ? "float32"
      : T["dtype"] | "float32"
  : T["dtype"];

type ResultOf<T extends TensorSignature, Native> =
  | (T extends { optional: true } ? null : never)
  | Repeated<
      T,
      T extends { keyDtype: infer Key } ? Map<PlainOf<Key>, PlainOf<T["dtype"]>> : Tensor<ResultDType<T, Native>>
    >;

type InputName<S extends Signature> = keyof S["inputs"] & string;
type OutputName<S extends Signature> = keyof S["outputs"] & string;

/** `Aipp` is the option `aipp`. With one, an input also takes frames. */
type FramesIf<Aipp> = Aipp extends undefined ? never : Frames;

/** The feeds that a run takes for a signature, by name. */
export type FeedsOf<S extends Signature, Aipp = undefined> = {
  readonly [Name in InputName<S> as S["inputs"][Name] extends { optional: true } ? never : Name]:
    | FeedFor<S["inputs"][Name]>
    | FramesIf<Aipp>;
} & {
  readonly [Name in InputName<S>]?: FeedFor<S["inputs"][Name]> | FramesIf<Aipp>;
};

/** The results that a run gives for a signature, by name. */
export type ResultsOf<S extends Signature, Names extends OutputName<S> = OutputName<S>, Native = undefined> = {
  [Name in Names]: ResultOf<S["outputs"][Name], Native>;
};

type NativeOption<S extends Signature> = boolean | readonly (InputName<S> | OutputName<S>)[] | undefined;

interface TypedRunOptions<S extends Signature, Names extends OutputName<S>, Native, Aipp>
  extends Pick<RunOptions, "signal" | "timeout"> {
  outputs?: readonly Names[];
  into?: NoInfer<Partial<ResultsOf<S, Names, Native>>>;
  native?: Native;
  aipp?: Aipp;
}

/** One Aipp, a list of them, or undefined. */
export type AippOption = RunOptions["aipp"];

// No call can match an overload that takes `never`. Each only lets a TypedInterpreter pass where an Interpreter is wanted.

/**
 * An {@link Interpreter} that was opened with a signature, and so knows its model's names and dtypes. Its calls take
 * inputs and outputs by name, and not by index. `Attached` is the type of its config's `aipp`.
 */
export interface TypedInterpreter<S extends Signature, Attached = undefined> extends Interpreter {
  /** @hidden */
  run(unused: never): never;
  run<
    Names extends OutputName<S> = OutputName<S>,
    const Native extends NativeOption<S> = undefined,
    Aipp extends AippOption = undefined,
  >(
    feeds: NoInfer<FeedsOf<S, Attached | Aipp>>,
    options?: TypedRunOptions<S, Names, Native, Aipp>,
  ): Promise<NoInfer<ResultsOf<S, Names, Native>>>;
  /** @hidden */
  runSync(unused: never): never;
  runSync<
    Names extends OutputName<S> = OutputName<S>,
    const Native extends NativeOption<S> = undefined,
    Aipp extends AippOption = undefined,
  >(
    feeds: NoInfer<FeedsOf<S, Attached | Aipp>>,
    options?: TypedRunOptions<S, Names, Native, Aipp>,
  ): NoInfer<ResultsOf<S, Names, Native>>;
  /** @hidden */
  setInput(unused: never): never;
  setInput<Name extends InputName<S>, Aipp extends Preprocessor | undefined = undefined>(
    name: Name,
    data: NoInfer<FeedFor<S["inputs"][Name]> | FramesIf<Attached | Aipp>>,
    options?: { native?: boolean; aipp?: Aipp },
  ): void;
  /** @hidden */
  getInput(unused: never): never;
  getInput<Name extends InputName<S>>(name: Name): NoInfer<Tensor<S["inputs"][Name]["dtype"]>>;
  resizeInput(name: InputName<S>, shape: readonly number[]): void;
  /** @hidden */
  getOutput(unused: never): never;
  getOutput<Name extends OutputName<S>, Native extends boolean | undefined = undefined>(
    name: Name,
    options?: { native?: Native },
  ): NoInfer<ResultOf<S["outputs"][Name], Native>>;
}

/** This is {@link OpenOptions}, with the types of its `signature` and its `aipp` kept for the interpreter. */
export type TypedConfig<S, Attached> = Omit<OpenOptions, "signature" | "aipp"> & { signature?: S; aipp?: Attached };

/** This is a {@link TypedInterpreter} if the config has a signature, and otherwise an {@link Interpreter}. */
export type Opened<S, Attached> = [S] extends [Signature]
  ? string extends InputName<S>
    ? Interpreter
    : TypedInterpreter<S, Attached>
  : Interpreter;

/** This is a Tensor of any numeric dtype, whose `data.set` the compiler lets take numbers or bigints. */
export type InputView = Tensor<NumericDType> & {
  readonly data: { set(values: ArrayLike<number> | ArrayLike<bigint>, offset?: number): void };
};
