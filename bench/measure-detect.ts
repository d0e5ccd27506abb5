// Runs on one host: times `detect` on a camera's frame against the model alone.
import { writeModel } from "../src/cli/samples/onnx-writer.ts";
import { importTenon } from "./packages.ts";
import { tenon, timeInTurns } from "./rounds.ts";

const { Detector } = await importTenon("vision");
const [WIDTH, HEIGHT, SIDE, BOXES, CLASSES] = [1920, 1080, 640, 8400, 80];
const [OBJECTS, BOXES_FOR_OBJECT] = [10, 10];

/** YOLOv8's table for a street: every row has a box, and each of a few objects has several. */
function table(): Float32Array {
  const values = Float32Array.from({ length: (4 + CLASSES) * BOXES }, (_, at) => {
    return at < 4 * BOXES ? 10 + ((at * 37) % 600) : ((at * 37) % 100) / 1e5;
  });
  for (let box = 0; box < OBJECTS * BOXES_FOR_OBJECT; box++) {
    const [object, row] = [box % OBJECTS, box * 83];
    for (const [field, value] of [60 * object + 40 + box / 50, SIDE / 2, 50, 120].entries())
      values[field * BOXES + row] = value;
    values[(4 + object) * BOXES + row] = 0.9 - box / 200;
  }
  return values;
}

/** The network is small, so that its own noise does not hide the difference. It reads all its input and writes all its output. */
const network = writeModel({
  inputs: { images: { dtype: "float32", shape: [1, 3, SIDE, SIDE] } },
  outputs: { output0: { dtype: "float32", shape: [1, 4 + CLASSES, BOXES] } },
  nodes: [
    { op: "ReduceMean", inputs: ["images"], outputs: ["mean"], attributes: { keepdims: 0 } },
    { op: "Sub", inputs: ["mean", "mean"], outputs: ["zero"] },
    { op: "Add", inputs: ["table", "zero"], outputs: ["output0"] },
  ],
  weights: { table: { dtype: "float32", shape: [1, 4 + CLASSES, BOXES], data: table() } },
});

const data = Uint8Array.from({ length: WIDTH * HEIGHT * 1.5 }, (_, at) => 128 + 60 * Math.sin(at / 300));
const frame = { data, format: "NV12", width: WIDTH, height: HEIGHT } as const;
await using detector = await Detector.open(network, { preset: "yolo", threads: 1 });
await using model = await tenon.Interpreter.open(network, { threads: 1 });
model.setInput(0, new Float32Array(3 * SIDE * SIDE).fill(0.5));

const contenders = {
  model(calls: number): number {
    for (let call = 0; call < calls; call++) model.invokeSync();
    return OBJECTS;
  },
  async detect(calls: number): Promise<number> {
    let found = 0;
    for (let call = 0; call < calls; call++) found = (await detector.detect(frame)).length;
    return found;
  },
};
console.log(JSON.stringify(await timeInTurns(contenders, { rounds: 60, calls: 10 })));
