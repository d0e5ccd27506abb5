// `npm run format` generates this file from src/.
/// <reference lib="esnext.disposable" />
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

/**
 * A value is close if it is within `absolute + relative × |expected|`. If you give only one of the two, the other is 0.
 * If you give neither, the coarser dtype decides:
 *
 * | dtype | `absolute` | `relative` |
 * | - | - | - |
 * | bfloat16 | 0.01 | 0.02 |
 * | float16 | 0.001 | 0.004 |
 * | float32, plain numbers | 1e-5 | 1e-4 |
 * | float64 | 1e-12 | 1e-9 |
 * | Any other | 0 | 0 |
 */
interface Tolerance {
    absolute?: number;
    relative?: number;
}
/** What `assertClose` compares: a model's values, arrays of numbers, or records of those, as `run` gives. */
type Comparable = Value | TypedArray | Scalar | readonly Comparable[] | {
    readonly [name: string]: Comparable;
};
/**
 * Checks that two values are close. NaN equals NaN. Two tensors need the same shape, after one is converted to the
 * other's layout, but their dtypes may differ. A `label` goes at the start of the message.
 *
 * @throws `AssertionError` of `node:assert`, which says how many values differ and which is furthest out.
 * @throws `INVALID_ARGUMENT` for a value that cannot be compared, such as a promise.
 * @example
 * ```ts
 * assertClose(await model.run({ image }), { probs: [0.25, 0.75] }, { absolute: 1e-3 });
 * ```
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
    /** The least value. It is included, and is cut to what the dtype holds. */
    min?: number | bigint;
    /** The greatest value, in the same way. */
    max?: number | bigint;
    /** Awkward values to mix in, whatever the range, where the dtype has them. `true` is all. */
    special?: boolean | readonly Special[];
}

/** The sizes that an open dimension may have. */
interface SizeOptions {
    /** The default is 1. 0 allows empty tensors. */
    minSize?: number;
    /** The default is `minSize` + 4. */
    maxSize?: number;
}
/** Options of `shapes`. */
interface ShapeOptions extends SizeOptions {
    /** The fewest axes. The default is 0. */
    minRank?: number;
    /** The most axes. The default is 4. */
    maxRank?: number;
}
/** Options of `tensors`. Values are from −100 to 100 by default. */
interface TensorsOptions<D extends DType = DType> extends ShapeOptions, ValueOptions {
    /** One dtype, a list to draw from, or "any". The default is "float32". */
    dtype?: D | readonly D[] | "any";
    /** The shape, in which -1 is an open axis. */
    shape?: readonly number[];
    /** One layout, a list to draw from, or "any". The tensors then have four axes. The default is no layout. */
    layout?: Layout | readonly Layout[] | "any";
}
/**
 * Makes a fast-check arbitrary for shapes, which shrink to few and short axes.
 *
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await fc.assert(fc.property(shapes({ maxRank: 3 }), (shape) => Tensor.alloc("int8", shape).shape.length <= 3));
 * ```
 */
declare function shapes(options?: ShapeOptions): Arbitrary<number[]>;
/**
 * Makes a fast-check arbitrary for tensors. Each run of a property gets tensors of its own, which it may change or
 * close. A failing case shrinks to few elements, most of them zero, in at most 2,000 runs.
 *
 * Open axes are cut until a case has about four million values. Drawing one of over 2^25 throws `LIMIT_EXCEEDED`.
 *
 * @throws `INVALID_ARGUMENT` if the options contradict each other.
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await fc.assert(fc.property(tensors({ shape: [-1, 3], special: true }), (x) => assertClose(x.cast("float64"), x)));
 * ```
 */
declare function tensors<const D extends DType = "float32">(options?: TensorsOptions<D> & {
    dtype?: D | readonly D[];
}): Arbitrary<Tensor<D>>;
declare function tensors(options: TensorsOptions): Arbitrary<Tensor>;

/** What `feeds` makes for one input. */
interface InputValueOptions extends ValueOptions {
    /** Narrows the model's own shape, in which -1 stays open. A format that stores no shapes needs this. */
    shape?: readonly number[];
}
/** Options of `feeds`. `min` and `max` apply to floats and quantised inputs. Give an integer's range in `inputs`. */
interface FeedsOptions extends ValueOptions, SizeOptions {
    /** Maps an input's name to its own options, or to the one Tensor that it always gets. */
    inputs?: Readonly<Record<string, InputValueOptions | Tensor>>;
    /** Maps an axis's name to its one size, or to its own range of sizes. */
    dimensions?: Readonly<Record<string, number | SizeOptions>>;
}
/**
 * Makes a fast-check arbitrary for feeds that fit a model. They shrink as `tensors` do. By default:
 *
 * - Floats go from −1 to 1. A quantised input gets float32, over all that it can hold.
 * - `uint8` and `int8` take every level. Other integers may be indices, and so are 0 or 1.
 * - A sequence has one to three tensors, and an optional input is sometimes null.
 * - A map's keys are "a", "b" and so on, or 0, 1 and so on.
 *
 * Axes with one name have one size, and an axis named `past + 1` follows `past`. Open axes with no name have one size
 * if they are at the same place in their shapes.
 *
 * @throws `INVALID_ARGUMENT` if an option names no input or axis of the model, or an input has no shape.
 * @throws `UNSUPPORTED` if fast-check is not installed, or an input takes only frames.
 * @example
 * ```ts
 * await fc.assert(
 *   fc.asyncProperty(feeds(model), async (inputs) => {
 *     assertClose(await model.run(inputs), await model.run(inputs));
 *   }),
 * );
 * ```
 */
declare function feeds<F extends Record<string, Feed> = Record<string, Tensor>>(model: {
    readonly inputs: readonly TensorInfo[];
}, options?: FeedsOptions): Arbitrary<NoInfer<F>>;

/** An input on which two models differ. */
interface Disagreement {
    /** The shrunk input, with the reference's names and shapes. */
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

/** Options of `findDisagreement` and `assertAgree`. Those of `feeds` use the reference's names and shapes. */
interface AgreementOptions extends FeedsOptions, Tolerance {
    /** How many inputs to try. The default is fast-check's global setting, or else 100. */
    numRuns?: number;
    /** Chooses the inputs. The default is fast-check's global setting, or else a new seed. */
    seed?: number;
    /** Each run may take this many milliseconds. */
    timeout?: number;
    /** A finding's files go to a new folder in this one. The default is the system's temporary folder. */
    folder?: string;
}
/**
 * Runs two open interpreters on generated inputs, until an output is missing or not close, or only one of them fails.
 * It gives undefined if that never happens.
 *
 * Their tensors are paired as `tenon verify` pairs them, but only by what the models declare. If only `model` is
 * quantised, the values keep to what it can hold. A stateful model is reset before each input, and an input that both
 * refuse is skipped.
 *
 * The input is shrunk for as long as it keeps half of the first difference. One that killed a remote model is not
 * shrunk.
 *
 * @throws `INVALID_ARGUMENT` if the models' inputs or outputs cannot be paired, or both refuse every input.
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await using int8 = await Interpreter.open("model.int8.tflite");
 * const found = await findDisagreement(int8, model, { absolute: 0.2 });
 * console.log(found?.message);
 * ```
 */
declare function findDisagreement(model: Model, reference: Model, options?: AgreementOptions): Promise<Disagreement | undefined>;
/**
 * Checks that `findDisagreement` finds nothing.
 *
 * @throws `AssertionError` with the finding's message.
 * @throws Whatever `findDisagreement` throws.
 * @example
 * ```ts
 * await using converted = await Interpreter.open("model.tflite");
 * await assertAgree(converted, model);
 * ```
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
    /** One format, a list to draw from, or "any", which is the default. */
    format?: FrameFormat | readonly FrameFormat[] | "any";
    /** By default the width goes from 1 to `maxSide`. */
    width?: number;
    /** By default the height goes from 1 to `maxSide`. */
    height?: number;
    /** The default is 32. */
    maxSide?: number;
}
/** Options of `aipps`. */
interface AippsOptions extends FrameOptions {
    /** Each Aipp gives a picture of this size, as a model's input needs. The default is three channels. */
    output?: {
        width: number;
        height: number;
        channels?: 1 | 3;
    };
}
/**
 * Makes a fast-check arbitrary for camera frames, including odd sizes and padded rows. Given an Aipp, it makes the
 * frames which that Aipp reads.
 *
 * @throws `INVALID_ARGUMENT` if the Aipp lacks a format, a width or a height.
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * await fc.assert(fc.property(frames({ format: "NV12" }), ({ data, width, height }) => data.length >= width * height));
 * ```
 */
declare function frames(source?: Aipp | FrameOptions): Arbitrary<Frame>;
/**
 * Makes a fast-check arbitrary for valid Aipps, with any of the stages. They shrink to fewer stages and a smaller
 * frame.
 *
 * @throws `UNSUPPORTED` if fast-check is not installed.
 * @example
 * ```ts
 * const cases = aipps().chain((aipp) => fc.tuple(fc.constant(aipp), frames(aipp)));
 * await fc.assert(fc.property(cases, ([aipp, frame]) => aipp.apply(frame.data).batch === 1));
 * ```
 */
declare function aipps(options?: AippsOptions): Arbitrary<Aipp>;

/** Options of `assertNoLeaks`. */
interface LeakOptions {
    /** How many rounds are measured, after a fifth as many to warm up. The default is 100. */
    rounds?: number;
    /** How many bytes JavaScript's memory, or native memory, may grow in a round. The default is 4096. */
    bytesPerRound?: number;
}
/**
 * Repeats `work`, and checks that nothing keeps growing. It measures the whole process, so let nothing else run
 * meanwhile. It does not see a remote model's process. It counts:
 *
 * - This thread's models that were not closed, even if the collector has freed them.
 * - Open files and sockets, and on Linux threads.
 * - JavaScript's heap and buffers, after a collection.
 * - What `malloc` has handed out, or without glibc 2.33 the resident size.
 *
 * Growth counts only if it shows in most of five stretches, in three measurements. So a cache that fills is no leak,
 * and a leak that is rarer than once in a fifth of the `rounds` is missed.
 *
 * @throws `AssertionError` that says what each round adds.
 * @example
 * ```ts
 * await assertNoLeaks(async () => {
 *   await using model = await Interpreter.open("model.onnx");
 * });
 * ```
 */
declare function assertNoLeaks(work: () => unknown, options?: LeakOptions): Promise<void>;

export { aipps, assertAgree, assertClose, assertNoLeaks, feeds, findDisagreement, frames, shapes, tensors };
export type { AgreementOptions, AippsOptions, Comparable, Disagreement, FeedsOptions, Frame, FrameOptions, InputValueOptions, LeakOptions, ShapeOptions, SizeOptions, Special, TensorsOptions, Tolerance, ValueOptions };
