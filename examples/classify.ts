// Classifies photographs with ResNet-18, or with a model of your own. `tenon classify` does more.
import { readImage } from "tenon/vision";
import { CLASSIFIER_FLAGS, CLASSIFIER_USAGE, openClassifier } from "./support/classifier.ts";
import { program } from "./support/program.ts";

await program(`npm start -- [IMAGE…] ${CLASSIFIER_USAGE}`, CLASSIFIER_FLAGS, async (flags, images) => {
  await using classifier = await openClassifier(flags);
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
