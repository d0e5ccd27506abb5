// A video pipeline: raw frames on stdin, AIPP, a classifier, post-processing, and a line of JSON for each frame.
import { once } from "node:events";
import { Aipp, type FrameFormat, ModelManager, type Tensor } from "tenon";
import { EngineGraph, splitFrames } from "tenon/graph";
import { readLabels, topK } from "tenon/vision";
import { imagenetLabels, resnet18 } from "../src/cli/samples/resnet18.ts";
import { asProbabilities, IMAGENET } from "./support/imagenet.ts";
import { sizeOf } from "./support/input.ts";
import { program } from "./support/program.ts";

const USAGE = `ffmpeg -i VIDEO -s 640x360 -pix_fmt nv12 -f rawvideo - | npm run -s video -- --size 640x360
       [--format nv12|yuv420p|rgb24] [--model FILE] [--labels FILE]`;
/** By ffmpeg's names. */
const FORMATS = new Map<string, FrameFormat>([
  ["nv12", "NV12"],
  ["yuv420p", "I420"],
  ["rgb24", "RGB"],
]);

await program(USAGE, ["size", "format", "model", "labels"], async (flags) => {
  const [width, height] =
    /^(\d+)x(\d+)$/
      .exec(flags.size ?? "")
      ?.slice(1)
      .map(Number) ?? [];
  const format = FORMATS.get(flags.format ?? "nv12");
  if (!width || !height || !format || process.stdin.isTTY) throw new Error(`Usage: ${USAGE}`);
  const labels = readLabels(flags.labels ?? (await imagenetLabels()));
  await using manager = await ModelManager.open([{ name: "classifier", path: flags.model ?? (await resnet18()) }]);
  const { inputs, outputs } = manager.describe();
  const csc = format === "RGB" ? undefined : ({ to: "RGB" } as const);
  const aipp = new Aipp({
    format,
    width,
    height,
    csc,
    resize: { ...sizeOf(inputs[0], 224), fit: "crop" },
    ...IMAGENET,
  });

  await using graph = await EngineGraph.open({
    engines: [
      { name: "aipp", node: (frame: Uint8Array) => aipp.apply(frame, { layout: inputs[0].layout }), queueSize: 2 },
      { name: "classifier", node: manager, queueSize: 2 },
      {
        name: "top three",
        node: (results: Record<string, Tensor>) =>
          topK(asProbabilities(results[outputs[0].name], labels), 3).map(({ classIndex, score }) => ({
            label: labels[classIndex],
            score: Number(score.toFixed(4)),
          })),
      },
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
