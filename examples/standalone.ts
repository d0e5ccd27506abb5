// A classifier to ship as one executable, or as a bundle; docs/shipping.md has the commands.
// It reads model.onnx and labels.json beside itself, and so inside the executable. Of images it takes only BMP.
import { Classifier } from "tenon/vision";

await using classifier = await Classifier.open(new URL("model.onnx", import.meta.url), {
  labels: new URL("labels.json", import.meta.url),
  // This suits the ResNet-18 of `tenon samples`. Change it for a model that was trained otherwise.
  preset: "imagenet",
  implementation: "remote",
});

for (const file of process.argv.slice(2)) {
  const [{ label, score }] = await classifier.classify(file);
  console.log(`${file}: ${label} (${score.toFixed(2)})`);
}
