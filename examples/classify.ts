// Classifies photographs with ResNet-18, or with a model of your own. `tenon classify` does more.
import type { BackendName } from "tenon";
import { Classifier, type Preset, readImage } from "tenon/vision";
import { imagenetLabels, resnet18 } from "../src/cli/samples/resnet18.ts";
import { program } from "./support/program.ts";

const USAGE = "npm start -- [IMAGE…] [--model FILE] [--labels FILE] [--preset NAME] [--backend NAME]";

await program(USAGE, ["model", "labels", "preset", "backend"], async (flags, images) => {
  // ResNet-18 is assembled from its weights here, so its file says nothing of itself.
  const { model, labels, preset } = flags.model
    ? flags
    : { model: await resnet18(), labels: await imagenetLabels(), preset: "imagenet", ...flags };
  await using classifier = await Classifier.open(model as string, {
    labels,
    preset: preset as Preset | undefined,
    backend: flags.backend as BackendName | undefined,
  });
  const { backend, version, accelerator } = classifier.model.placement;

  for (const file of images.length > 0 ? images : [`${import.meta.dirname}/../docs/pictures/hopper.jpg`]) {
    const image = await readImage(file);
    const start = performance.now();
    const best = await classifier.classify(image);
    const milliseconds = performance.now() - start;

    console.log(file);
    for (const { classIndex, score, label = "class" } of best)
      console.log(`  ${score.toFixed(4)}  ${label} (${classIndex})`);
    console.log(`  ${milliseconds.toFixed(1)} ms with ${backend} ${version} on the ${accelerator}`);
  }
  console.log(`The normalisation came from ${classifier.normalization}.`);
});
