// Finds objects in a photograph with your own model, and draws them into a PNG. `tenon detect` does more.
import { writeFile } from "node:fs/promises";
import type { BackendName } from "tenon";
import { Detector, drawDetections, type Preset } from "tenon/vision";
import { program } from "./support/program.ts";

const USAGE =
  "npm run detect -- --model FILE [IMAGE] [--labels FILE] [--preset NAME] [--out FILE] [--min-score 0.25] [--backend NAME]";
const FLAGS = ["model", "labels", "preset", "out", "min-score", "backend"];

await program(USAGE, FLAGS, async (flags, [file = `${import.meta.dirname}/../docs/pictures/hopper.jpg`, ...extra]) => {
  const { model, labels, out = "detections.png" } = flags;
  if (!model || extra.length > 0) throw new Error(`This takes a detector, and one image. Usage: ${USAGE}`);
  await using detector = await Detector.open(model, {
    labels,
    preset: flags.preset as Preset | undefined,
    backend: flags.backend as BackendName | undefined,
  });

  const found = await detector.detect(file, { minScore: Number(flags["min-score"] ?? 0.25) });
  for (const { score, classIndex, label, x, y, width, height } of found) {
    const place = `${Math.round(width)}×${Math.round(height)} at ${Math.round(x)}, ${Math.round(y)}`;
    console.log(`  ${score.toFixed(4)}  ${label || `class ${classIndex}`}: ${place}`);
  }
  await writeFile(out, await drawDetections(file, found));
  console.log(`${found.length} found in ${file}, and drawn in ${out}`);
});
