// Classifies photographs with ResNet-18, or with any ImageNet-style model of your own.
import { type BackendName, Interpreter } from "tenon";
import { imageTensor } from "./support/image.ts";
import { readLabels, topFive } from "./support/labels.ts";
import { program } from "./support/program.ts";
import { imagenetLabels, resnet18 } from "./support/resnet18.ts";

const USAGE = "npm start -- [IMAGE…] [--model FILE] [--labels FILE] [--backend NAME]";

await program(USAGE, ["model", "labels", "backend"], async (flags, images) => {
  const labels = readLabels(flags.labels ?? (await imagenetLabels()));
  await using model = await Interpreter.open(flags.model ?? (await resnet18()), {
    backend: flags.backend as BackendName | undefined,
  });

  for (const file of images.length > 0 ? images : [`${import.meta.dirname}/grace_hopper.jpg`]) {
    const image = await imageTensor(file, model.inputs[0]);
    const start = performance.now();
    const results = await model.run([image]);
    const milliseconds = performance.now() - start;

    const best = topFive(results[model.outputs[0].name].data as Float32Array, labels);
    console.log(file);
    for (const { probability, label, index } of best) console.log(`  ${probability.toFixed(4)}  ${label} (${index})`);
    const { backend, version, accelerator } = model.placement;
    console.log(`  ${milliseconds.toFixed(1)} ms with ${backend} ${version} on the ${accelerator}`);
  }
});
