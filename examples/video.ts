// A video pipeline: raw frames on stdin, a classifier, and a line of JSON for each frame.
import { once } from "node:events";
import type { FrameFormat } from "tenon";
import { EngineGraph, splitFrames } from "tenon/graph";
import type { ClassScore } from "tenon/vision";
import { CLASSIFIER_FLAGS, CLASSIFIER_USAGE, openClassifier } from "./support/classifier.ts";
import { program } from "./support/program.ts";

const USAGE = `ffmpeg -i VIDEO -s 640x360 -pix_fmt nv12 -f rawvideo - | npm run -s video -- --size 640x360
       [--format nv12|yuv420p|rgb24] ${CLASSIFIER_USAGE}`;
/** By ffmpeg's names. */
const FORMATS = new Map<string, FrameFormat>([
  ["nv12", "NV12"],
  ["yuv420p", "I420"],
  ["rgb24", "RGB"],
]);

await program(USAGE, ["size", "format", ...CLASSIFIER_FLAGS], async (flags) => {
  const [width, height] =
    /^(\d+)x(\d+)$/
      .exec(flags.size ?? "")
      ?.slice(1)
      .map(Number) ?? [];
  const format = FORMATS.get(flags.format ?? "nv12");
  if (!width || !height || !format || process.stdin.isTTY) throw new Error(`Usage: ${USAGE}`);
  await using classifier = await openClassifier(flags);
  const classify = (data: Uint8Array) => classifier.classify({ data, format, width, height }, { top: 3 });
  const summarize = (classes: ClassScore[]) =>
    classes.map(({ classIndex, label = `class ${classIndex}`, score }) => ({ label, score: Number(score.toFixed(4)) }));

  await using graph = await EngineGraph.open({
    engines: [
      { name: "classifier", node: classify, queueSize: 2 },
      { name: "summary", node: summarize },
    ],
  });

  const chromaBytes = 2 * Math.ceil(width / 2) * Math.ceil(height / 2);
  const frames = splitFrames(process.stdin, format === "RGB" ? 3 * width * height : width * height + chromaBytes);
  // A reader that has had enough, such as `head`, is no failure.
  process.stdout.on("error", (error) => process.exit((error as NodeJS.ErrnoException).code === "EPIPE" ? 0 : 1));
  for await (const { index: frame, ok, value: top, error } of graph.run(frames)) {
    const line = JSON.stringify(ok ? { frame, top } : { frame, error: (error as Error).message });
    if (!ok) process.exitCode = 1;
    if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
  }
});
