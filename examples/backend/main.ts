// Registers math.c's backend, and runs a model on it. The argument is that file, compiled as a library.
import { Interpreter, registerBackend, Tensor } from "tenon";

declare module "tenon" {
  interface BackendOptions {
    math?: { gain?: number };
  }
}

registerBackend({
  name: "math",
  title: "The maths library",
  module: process.argv[2],
  libraries: ["libm.so.6", "libm.dylib"],
  extensions: [".math"],
  recognizes: (head) => new TextDecoder().decode(head).startsWith("MATH"),
  inMemory: true,
  options: ["gain"],
});

await using model = await Interpreter.open(new TextEncoder().encode("MATH sqrtf floorf"), { math: { gain: 10 } });
const { y } = await model.run({ x: Tensor.from([1, 5, 9, 99], [2, 2]) });
console.log(model.placement.backend, y.shape.join("×"), y.data.join(" "));
