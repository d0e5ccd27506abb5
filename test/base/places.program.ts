import { cacheFolder } from "../../src/base/places.ts";
import { Interpreter } from "../../src/mod.ts";
import { negate, ramp } from "../support/models.ts";

try {
  await using model = await Interpreter.open(negate(1));
  console.log((await model.run([ramp(1, 3)])).y.data[0], cacheFolder());
} catch ({ code, message }) {
  console.log(code, message);
}
