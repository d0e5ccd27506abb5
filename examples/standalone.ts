// A classifier to ship as one executable, or as a bundle; docs/shipping.md has the commands.
// It reads model.onnx and labels.json beside itself, and so inside the executable. Of images it takes only BMP.
import { Aipp, Interpreter } from "tenon";
import { readImage, readLabels, topK } from "tenon/vision";
import { asProbabilities, IMAGENET } from "./support/imagenet.ts";
import { sizeOf } from "./support/input.ts";

const labels = readLabels(new URL("labels.json", import.meta.url));
await using model = await Interpreter.open(new URL("model.onnx", import.meta.url), { implementation: "remote" });
const resize = { ...sizeOf(model.inputs[0], 224), filter: "antialias" } as const;

for (const file of process.argv.slice(2)) {
  const { data, ...frame } = await readImage(file);
  const results = await model.run([data], { aipp: new Aipp({ ...frame, resize, ...IMAGENET }) });
  const [best] = topK(asProbabilities(results[model.outputs[0].name], labels));
  console.log(`${file}: ${labels[best.classIndex]} (${best.score.toFixed(2)})`);
}
