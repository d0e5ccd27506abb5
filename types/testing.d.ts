// `npm run format` generates this file from src/.
import { TypedArray, DType, Layout, TensorInfo } from './client.js';
import { Interpreter, Feed } from './client.js';
import { Value } from './mod.js';
import { Scalar } from './shared/tensor.js';
import { Tensor } from './client.js';
// @ts-ignore: It is optional.
import { Arbitrary } from 'fast-check';
import { Aipp } from './mod.js';
import { FrameFormat } from './mod.js';
import './shared/runner2.js';

/** An element is close if it is within `absolute + relative × |expected|`. If one is given, the other is 0 by default. */
interface Tolerance {
    absolute?: number;
    relative?: number;
}
/** What `assertClose` compares: a model's values, arrays of numbers, or records of those, as `run` gives. */
type Comparable = Value | TypedArray | Scalar | readonly Comparable[] | {
    readonly [name: string]: Comparable;
};
/**
 * Throws an AssertionError that gives the worst element, its coordinates and how many differ.
 * NaN equals NaN. The usual tolerance is that of the coarser dtype.
 *
 * @example
 * assertClose(await model.run(inputs), { probs: [0.25, 0.75] }, { absolute: 1e-3 });
 */
declare function assertClose(actual: Comparable, expected: Comparable, options?: Tolerance & {
    label?: string;
}): void;

type Model = Pick<Interpreter, "stateful" | "resetState" | "inputs" | "outputs" | "run">;

declare const SPECIALS: readonly ["nan", "infinity", "subnormal", "limits"];
/** A kind of awkward value. "limits" is a type's least and greatest values, and −0. */
type Special = (typeof SPECIALS)[number];
/** What a generated tensor's elements may be. */
interface ValueOptions {
    /** Both ends are included, and are cut to what the dtype holds. */
    min?: number | bigint;
    max?: number | bigint;
    /** Awkward values to mix in, whatever the range, where the dtype has them. `true` is all. */
    special?: boolean | readonly Special[];
}

/** The sizes that an open dimension may have. */
interface SizeOptions {
    /** 1 by default; 0 allows empty tensors. */
    minSize?: number;
    /** `minSize` + 4 by default. */
    maxSize?: number;
}
/** Options of `shapes`. */
interface ShapeOptions extends SizeOptions {
    /** 0 by default. */
    minRank?: number;
    /** 4 by default. */
    maxRank?: number;
}
/** Options of `tensors`. Values are from −100 to 100 by default. */
interface TensorsOptions<D extends DType = DType> extends ShapeOptions, ValueOptions {
    /** "float32" by default. */
    dtype?: D | readonly D[] | "any";
    /** −1 is an open dimension. */
    shape?: readonly number[];
    /** None by default. It needs four dimensions. */
    layout?: Layout | readonly Layout[] | "any";
}
/** Shapes, which shrink to few and short dimensions. */
declare function shapes(options?: ShapeOptions): Arbitrary<number[]>;
/**
 * Tensors, which shrink to few elements, most of them zero.
 *
 * @example
 * await fc.assert(fc.property(tensors({ shape: [-1, 3], special: true }), (x) => assertClose(x.cast("float64"), x)));
 */
declare function tensors<const D extends DType = "float32">(options?: TensorsOptions<D> & {
    dtype?: D | readonly D[];
}): Arbitrary<Tensor<D>>;
declare function tensors(options: TensorsOptions): Arbitrary<Tensor>;

/** What `feeds` makes for one input. */
interface InputValueOptions extends ValueOptions {
    /** Narrows the model's own, or stands for it where the file has none. −1 stays open. */
    shape?: readonly number[];
}
/** Options of `feeds`. `min` and `max` are for the real-valued inputs; whole numbers take theirs from `inputs`. */
interface FeedsOptions extends ValueOptions, SizeOptions {
    /** By name: options for that input, or the one Tensor that it always gets. */
    inputs?: Readonly<Record<string, InputValueOptions | Tensor>>;
    /** A dimension's name maps to its one size, or to its own range. */
    dimensions?: Readonly<Record<string, number | SizeOptions>>;
}
/**
 * Feeds that fit a model, by name. Inputs that share a dimension get the same size for it.
 *
 * @example
 * await fc.assert(fc.asyncProperty(feeds(model), async (inputs) => void (await model.run(inputs))));
 */
declare function feeds<F extends Record<string, Feed> = Record<string, Tensor>>(model: {
    readonly inputs: readonly TensorInfo[];
}, options?: FeedsOptions): Arbitrary<NoInfer<F>>;

/** An input on which two models differ. */
interface Disagreement {
    /** Shrunk, and in the reference's terms. */
    readonly feeds: Readonly<Record<string, Feed>>;
    /** The same `seed` and options find it again. */
    readonly seed: number;
    /** How many inputs it took to find. */
    readonly runs: number;
    /** The `.npy` file of each input that is a tensor, by the input's name. */
    readonly files: Readonly<Record<string, string>>;
    /** The message has all of the above, and says how the outputs differ. */
    readonly message: string;
}

/** Options of `findDisagreement` and `assertAgree`. Those of `feeds` are in the reference's terms. */
interface AgreementOptions extends FeedsOptions, Tolerance {
    /** How many inputs to try. This and `seed` default to fast-check's global settings, or else to 100 and a new one. */
    numRuns?: number;
    seed?: number;
    /** Each run may take this many milliseconds. */
    timeout?: number;
    /** Where a failing input gets a folder of its own; the system's temporary directory by default. */
    folder?: string;
}
/** Runs both on generated inputs until their outputs are not close, or only one fails. Undefined if that never happens. */
declare function findDisagreement(model: Model, reference: Model, options?: AgreementOptions): Promise<Disagreement | undefined>;
/**
 * Throws an AssertionError with what `findDisagreement` finds: the shrunk input, its .npy files and the seed.
 *
 * @example
 * await assertAgree(await Interpreter.open("model.tflite"), await Interpreter.open("model.onnx"));
 */
declare function assertAgree(model: Model, reference: Model, options?: AgreementOptions): Promise<void>;

/** A frame's bytes, and the options that tell an Aipp how to read them. */
interface Frame {
    readonly format: FrameFormat;
    readonly width: number;
    readonly height: number;
    readonly stride?: number;
    readonly chromaStride?: number;
    readonly heightStride?: number;
    readonly data: Uint8Array;
}
/** Options of `frames`. */
interface FrameOptions {
    /** "any" by default. */
    format?: FrameFormat | readonly FrameFormat[] | "any";
    /** Where one is left out, it goes from 1 to `maxSide`. */
    width?: number;
    height?: number;
    /** 32 by default. */
    maxSide?: number;
}
/** Options of `aipps`. */
interface AippsOptions extends FrameOptions {
    /** What each must give, as a model's input needs: this size, with three channels unless one is asked for. */
    output?: {
        width: number;
        height: number;
        channels?: 1 | 3;
    };
}
/** Frames of any format, with odd sizes and padded rows; or those that an Aipp reads. */
declare function frames(source?: Aipp | FrameOptions): Arbitrary<Frame>;
/**
 * Valid Aipps, with any of the stages. They shrink to fewer stages and a smaller frame.
 *
 * @example
 * const cases = aipps().chain((aipp) => fc.tuple(fc.constant(aipp), frames(aipp)));
 * await fc.assert(fc.property(cases, ([aipp, frame]) => aipp.apply(frame.data).batch === 1));
 */
declare function aipps(options?: AippsOptions): Arbitrary<Aipp>;

/** Options of `assertNoLeaks`. */
interface LeakOptions {
    /** How many times the work is measured; 100 by default. A fifth as many warm up, and a doubt is measured twice more. */
    rounds?: number;
    /** How much either kind of memory may grow in a round; 4096 by default. */
    bytesPerRound?: number;
}
/**
 * Repeats `work`, and throws an AssertionError if it leaves models open, or if files, threads or memory keep growing.
 * It measures the whole process, so let nothing else run meanwhile.
 *
 * @example
 * await assertNoLeaks(async () => {
 *   await using model = await Interpreter.open("model.onnx");
 * });
 */
declare function assertNoLeaks(work: () => unknown, options?: LeakOptions): Promise<void>;

export { aipps, assertAgree, assertClose, assertNoLeaks, feeds, findDisagreement, frames, shapes, tensors };
export type { AgreementOptions, AippsOptions, Comparable, Disagreement, FeedsOptions, Frame, FrameOptions, InputValueOptions, LeakOptions, ShapeOptions, SizeOptions, Special, TensorsOptions, Tolerance, ValueOptions };
