// Small models for the TEST DOUBLE of AscendCL, and ways to use them.
import { Interpreter, ModelManager } from "../../../../src/mod.ts";
import { watched } from "../../../support/doubles/kit.ts";
import { float, identity } from "../../../support/models.ts";
import { test } from "../../../support/test.ts";
import { writeOm } from "./om-writer.ts";
import { board, card } from "./rows.ts";

/** The ONNX type of a shape in which -1 is open. */
export const typeOf = (shape) => float(...shape.map((dim, axis) => (dim < 0 ? `d${axis}` : dim)));

/** y = x, so that a run shows what the network was given. */
export const echo = (input, options) => writeOm(identity(typeOf(input.shape)), [input], options);

export const testDouble = (name, body) => test(`with AscendCL's test double, ${name}`, body);

function toolsFor(libraryPath, control) {
  return {
    libraryPath,
    open: (source, config) => Interpreter.open(source, { libraryPath, ...config }),
    manage: (model, config) => ModelManager.open([{ name: "m", ...model }], { libraryPath, ...config }),
    control,
    /** Of one of the double's figures, since the last time. */
    take(name) {
      const now = control.read().counts[name] ?? 0;
      const before = this[name] ?? 0;
      this[name] = now;
      return now - before;
    },
  };
}

/** A test that must break no rule and leave no handle. */
export function testOn(libraries, name, body, settings = {}) {
  testDouble(name, async () => {
    for (const library of libraries)
      await watched(library(), settings, (control) => body(toolsFor(library(), control)));
  });
}

export const onCard = (...rest) => testOn([card], ...rest);
export const onBoth = (...rest) => testOn([card, board], ...rest);
