// fast-check is an optional peer dependency: without it, whatever generates no values still works.
import type { Arbitrary, Random, Value } from "fast-check";
import { TenonError } from "../../base/error.ts";

type FastCheck = typeof import("fast-check");

const loaded: FastCheck | { cause: unknown } = await import("fast-check").catch((cause) => ({ cause }));

export function fastCheck(): FastCheck {
  if (!("cause" in loaded)) return loaded;
  throw new TenonError(
    "UNSUPPORTED",
    "Generating inputs needs fast-check 4 or 5: npm install --save-dev fast-check",
    loaded,
  );
}

/** How values are made from samples, which never change. */
export interface Maker<Sample, T> {
  generate(random: Random): Sample;
  /** The most promising first. */
  shrink(sample: Sample): Iterable<Sample>;
  build(sample: Sample): T;
  print(sample: Sample): string;
}

/** Makes fast-check's reports show `text()` for the value. */
export function printedAs<T extends object>(value: T, text: () => string): T {
  return Object.defineProperty(value, fastCheck().toStringMethod, { value: text });
}

/** Each run gets a value of its own, so a property may change or close it. */
export function arbitraryOf<Sample, T extends object>(maker: Maker<Sample, T>): Arbitrary<T> {
  const fc = fastCheck();
  const build = (sample: Sample): T =>
    Object.defineProperty(
      printedAs(maker.build(sample), () => maker.print(sample)),
      fc.cloneMethod,
      { value: () => build(sample) },
    );
  const wrap = (sample: Sample): Value<T> => new fc.Value(build(sample), sample);
  function* smallerThan(sample: unknown): Generator<Value<T>> {
    if (sample) for (const smaller of maker.shrink(sample as Sample)) yield wrap(smaller);
  }
  // fast-check 4 wants a stream of its own. Version 5 has none, and takes a generator as it is.
  type Shrinks = ReturnType<Arbitrary<T>["shrink"]>;
  const asShrinks = (Reflect.get(fc, "stream") ?? ((values: unknown) => values)) as (
    values: Iterator<Value<T>>,
  ) => Shrinks;
  return new (class extends fc.Arbitrary<T> {
    generate(random: Random): Value<T> {
      return wrap(maker.generate(random));
    }

    canShrinkWithoutContext(_value: unknown): _value is T {
      return false;
    }

    shrink(_value: T, sample: unknown) {
      return asShrinks(smallerThan(sample));
    }
  })();
}
