// Runs a model with the platform's name that Node has on OpenHarmony. The argument is ONNX Runtime's path.
Object.defineProperty(process, "platform", { value: "openharmony" });
const { platformName } = await import("../../src/base/places.ts");
const { Interpreter } = await import("../../src/mod.ts");
const { negate } = await import("../support/models.ts");

await using model = await Interpreter.open(negate(1), { libraryPath: process.argv[2] });
console.log(platformName(), (await model.run({ x: [3] })).y.data[0]);
