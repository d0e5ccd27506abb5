// Classifies photographs with ResNet-18, or with any ImageNet-style model of your own. `tenon classify` does more.
import { Aipp, type BackendName, Interpreter } from "tenon";
import { readImage, readLabels, topK } from "tenon/vision";
import { asProbabilities, IMAGENET } from "./support/imagenet.ts";
import { sizeOf } from "./support/input.ts";
import { program } from "./support/program.ts";
import { imagenetLabels, resnet18 } from "./support/resnet18.ts";

const USAGE = "npm start -- [IMAGE…] [--model FILE] [--labels FILE] [--backend NAME]";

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

    const best = topK(asProbabilities(scores, labels));
    console.log(file);
    for (const { classIndex, score } of best)
      console.log(`  ${score.toFixed(4)}  ${labels[classIndex]} (${classIndex})`);
    const { backend, version, accelerator } = model.placement;
    console.log(`  ${milliseconds.toFixed(1)} ms with ${backend} ${version} on the ${accelerator}`);
  }
});
