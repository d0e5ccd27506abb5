// Classifies photographs with ResNet-18, or with any ImageNet-style model of your own. `tenon classify` does more.
import { Aipp, type BackendName, Interpreter } from "tenon";
import { readImage, readLabels, softmax, topK } from "tenon/vision";
import { sizeOf } from "./support/input.ts";
import { program } from "./support/program.ts";
import { imagenetLabels, resnet18 } from "./support/resnet18.ts";

const USAGE = "npm start -- [IMAGE…] [--model FILE] [--labels FILE] [--backend NAME]";
const IMAGENET = { mean: [123.675, 116.28, 103.53], varReci: [1 / 58.395, 1 / 57.12, 1 / 57.375] };

await program(USAGE, ["model", "labels", "backend"], async (flags, images) => {
  const labels = readLabels(flags.labels ?? (await imagenetLabels()));
  await using model = await Interpreter.open(flags.model ?? (await resnet18()), {
    backend: flags.backend as BackendName | undefined,
  });
  const resize = { ...sizeOf(model.inputs[0], 224), filter: "antialias" } as const;

  for (const file of images.length > 0 ? images : [`${import.meta.dirname}/grace_hopper.jpg`]) {
    const { data, ...frame } = await readImage(file);
    const aipp = new Aipp({ ...frame, resize, ...IMAGENET });
    const start = performance.now();
    const scores = (await model.run([data], { aipp }))[model.outputs[0].name];
    const milliseconds = performance.now() - start;

    if (scores.elementCount !== labels.length) {
      const counts = `The model gives ${scores.elementCount} scores, but there are ${labels.length} labels`;
      throw new Error(`${counts}; give its own with --labels`);
    }
    const all = topK(scores, labels.length).map(({ score }) => score);
    const areProbabilities = all.every((score) => score >= 0) && Math.abs(all.reduce((a, b) => a + b) - 1) < 0.01;
    console.log(file);
    for (const { classIndex, score } of topK(areProbabilities ? scores : softmax(scores)))
      console.log(`  ${score.toFixed(4)}  ${labels[classIndex]} (${classIndex})`);
    const { backend, version, accelerator } = model.placement;
    console.log(`  ${milliseconds.toFixed(1)} ms with ${backend} ${version} on the ${accelerator}`);
  }
});
