// Runs on one host: times an Aipp against OpenCV and sharp, alone and in front of a small model.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import sharp from "sharp";
import { type Weight, writeModel } from "../src/cli/samples/onnx-writer.ts";
import type { AippOptions, Aipp as AippType } from "../src/mod.ts";
import { peerLibrary } from "./packages.ts";
import { startPython } from "./python.ts";
import { type Contender, type Samples, tenon, timeInTurns } from "./rounds.ts";

const { Aipp, Interpreter } = tenon;
const [WIDTH, HEIGHT, STREAM_FRAMES] = [1920, 1080, 10_000];
const PLAN = { rounds: 60, calls: 10 };
/** The peers round colours, and sharp filters, differently. */
const TOLERANCE = 4 / 255;
const SIZES = {
  stretch: { width: 224, height: 224 },
  letterbox: { width: 640, height: 640, fit: "letterbox" },
} as const;
/** A tilted face, as a detector gives it. */
const FACE = { x: 700.4, y: 310.7, width: 420.5, height: 420.5, angle: 0.5 };
type Work = keyof typeof SIZES;

sharp.concurrency(1);
sharp.cache(false);
const scratch = mkdtempSync(join(tmpdir(), "tenon-bench-"));
const wave = (x: number, y: number) => 128 + 60 * Math.sin(x / 200) + 40 * Math.cos(y / 150);
const nv12 = Uint8Array.from({ length: WIDTH * HEIGHT * 1.5 }, (_, at) => wave(at % WIDTH, at / WIDTH));
const rgb = Uint8Array.from(
  { length: WIDTH * HEIGHT * 3 },
  (_, at) => wave((at / 3) % WIDTH, at / 3 / WIDTH) + (at % 3),
);

function aippFor(format: "NV12" | "RGB", resize: AippOptions["resize"]): AippType {
  return new Aipp({ format, width: WIDTH, height: HEIGHT, csc: { to: "RGB" }, resize, varReci: 1 / 255 });
}

const centreOf = (data: ArrayLike<number>, side: number) => data[(side / 2) * side + side / 2];

/** Like its peers, it makes a new tensor each time. A second stage also has a new crop each time. */
function applying(aipp: AippType, frame: Uint8Array, changes?: AippOptions): Contender {
  return (calls) => {
    let centre = 0;
    for (let call = 0; call < calls; call++) {
      const tensor = (changes ? aipp.with(changes) : aipp).apply(frame);
      centre = centreOf(tensor.data, tensor.width);
      tensor.close();
    }
    return centre;
  };
}

const planes = { stretch: new Float32Array(3 * 224 ** 2), letterbox: new Float32Array(3 * 640 ** 2) };

async function bySharp(work: Work): Promise<Float32Array> {
  const { width } = SIZES[work];
  const pixels = await sharp(rgb, { raw: { width: WIDTH, height: HEIGHT, channels: 3 } })
    .resize(width, width, { kernel: "linear", fit: work === "stretch" ? "fill" : "contain", background: "#727272" })
    .raw()
    .toBuffer();
  const [values, count, scale] = [planes[work], width * width, 1 / 255];
  for (let at = 0; at < count; at++) {
    values[at] = pixels[3 * at] * scale;
    values[count + at] = pixels[3 * at + 1] * scale;
    values[2 * count + at] = pixels[3 * at + 2] * scale;
  }
  return values;
}

function repeating(once: () => Promise<number>): Contender {
  return async (calls) => {
    let answer = 0;
    for (let call = 0; call < calls; call++) answer = await once();
    return answer;
  };
}

async function conversions(python: string): Promise<Record<string, Samples>> {
  const frames = { NV12: nv12, RGB: rgb };
  for (const [format, frame] of Object.entries(frames)) writeFileSync(join(scratch, format), frame);
  const peer = startPython(python, "opencv.py", join(scratch, "NV12"), join(scratch, "RGB"), JSON.stringify(FACE));
  const opencv = (work: string) => (calls: number) => peer.ask(`${work} ${calls}`);
  const results: Record<string, Samples> = {};
  for (const work of Object.keys(SIZES) as Work[]) {
    const size = SIZES[work];
    const peers = { opencv: opencv(work), ...(work === "letterbox" && { opencvByHand: opencv("letterbox-by-hand") }) };
    results[`NV12 ${work}`] = await timeInTurns(
      { tenon: applying(aippFor("NV12", size), nv12), ...peers },
      PLAN,
      TOLERANCE,
    );
    const contenders = {
      tenon: applying(aippFor("RGB", size), rgb),
      antialias: applying(aippFor("RGB", { ...size, filter: "antialias" }), rgb),
      sharp: repeating(async () => centreOf(await bySharp(work), size.width)),
    };
    results[`RGB ${work}`] = await timeInTurns(contenders, { rounds: 40, calls: 5 }, TOLERANCE);
  }
  for (const format of ["RGB", "NV12"] as const) {
    const own = applying(aippFor(format, { width: 192, height: 192 }), frames[format], { crop: FACE });
    const contenders = { tenon: own, opencv: opencv(`turned-${format}`) };
    results[`${format} turned crop`] = await timeInTurns(contenders, { rounds: 60, calls: 50 }, TOLERANCE);
  }
  peer.end();
  return results;
}

/** Four strided convolutions, which average their inputs, and a mean. */
function smallModel(): Uint8Array {
  const widths = [3, 24, 32, 64, 96];
  const weights: Record<string, Weight> = {};
  const nodes = widths.slice(1).map((width, at) => {
    const taps = 9 * widths[at];
    weights[`w${at}`] = {
      dtype: "float32",
      shape: [width, widths[at], 3, 3],
      data: new Float32Array(width * taps).fill(1 / taps),
    };
    return {
      op: "Conv",
      inputs: [`x${at}`, `w${at}`],
      outputs: [`x${at + 1}`],
      attributes: { strides: [2, 2], pads: [1, 1, 1, 1] },
    };
  });
  return writeModel({
    inputs: { x0: { dtype: "float32", shape: [1, 3, 224, 224] } },
    outputs: { y: { dtype: "float32", shape: [1, 96, 1, 1] } },
    nodes: [...nodes, { op: "GlobalAveragePool", inputs: ["x4"], outputs: ["y"] }],
    weights,
  });
}

async function stream(): Promise<Samples> {
  const require = createRequire(import.meta.url);
  const ort = require("onnxruntime-node");
  await using model = await Interpreter.open(smallModel(), {
    threads: 1,
    libraryPath: peerLibrary(),
    aipp: aippFor("RGB", {}),
  });
  const session = await ort.InferenceSession.create(smallModel(), { intraOpNumThreads: 1, interOpNumThreads: 1 });
  model.setInput(0, rgb);
  const contenders = {
    tenon: repeating(async () => (await model.run([rgb])).y.data[0] as number),
    sync: repeating(async () => model.runSync([rgb]).y.data[0] as number),
    model: repeating(async () => {
      model.invokeSync();
      return model.getOutput(0).data[0] as number;
    }),
    peer: repeating(
      async () =>
        (await session.run({ x0: new ort.Tensor("float32", await bySharp("stretch"), [1, 3, 224, 224]) })).y.data[0],
    ),
  };
  const samples = await timeInTurns(contenders, PLAN, TOLERANCE);
  const megabytes: number[] = [];
  for (const frames of [1000, STREAM_FRAMES]) {
    await contenders.tenon(frames);
    megabytes.push(process.memoryUsage().rss / 1e6);
  }
  return { ...samples, megabytes };
}

const results = { ...(await conversions(process.argv[2])), stream: await stream() };
rmSync(scratch, { recursive: true });
console.log(JSON.stringify(results));
