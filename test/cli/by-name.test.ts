// Each command takes a model by its name on Hugging Face. api/model/hub has `info`, `encrypt` and the calls.
import assert from "node:assert/strict";
import { Interpreter } from "../../src/mod.ts";
import { Detector, readImage } from "../../src/vision.ts";
import { serveHub } from "../support/hub.ts";
import { addWeights, float, ramp } from "../support/models.ts";
import { colourDetector, meanColour, sceneOf, ultralyticsKeys } from "../support/picture-models.ts";
import { folderWith, runProgram, runScript } from "../support/process.ts";
import { startTenon } from "../support/servers.ts";
import { test, testWith } from "../support/test.ts";
import { Net } from "../support/tflite-net.ts";

const NAME = "hf://me/net/model.onnx";
const ADDER = { "model.onnx": addWeights(ramp(4, 3), "w.data"), "w.data": new Uint8Array(ramp(4, 3).buffer) };
const scene = await sceneOf(256, 128, ["#f00", 32, 64, 32, 32]);
const cwd = folderWith({ "x.bin": new Uint8Array(16), "scene.png": scene });
const tenon = async (line) => JSON.parse(await runProgram("src/cli/main.ts", [...line.split(" "), "--json"], { cwd }));

test("run, types, bench, tune and verify", async () => {
  using _ = await serveHub(ADDER);
  const here = "--implementation local";
  assert.deepEqual((await tenon(`run ${NAME} --input x.bin`)).outputs[0].data, [3, 4, 5, 6]);
  assert.deepEqual((await tenon(`types ${NAME} ${here}`)).inputs, { x: { dtype: "float32", shape: [4] } });
  assert.equal((await tenon(`bench ${NAME} --runs 2 ${here}`)).runs, 2);
  assert.equal((await tenon(`tune ${NAME} --backend onnx --threads 1 --seconds 0.01 ${here}`)).config.backend, "onnx");
  assert.equal((await tenon(`verify ${NAME} --against ${NAME} --runs 1 ${here}`)).agree, true);
});

test("serve", async () => {
  using _ = await serveHub(ADDER);
  await using server = await startTenon(["--model", `net=${NAME}`]);
  await using model = await Interpreter.connect(`${server.url}/v2/models/net`);
  assert.deepEqual([...(await model.run([new Float32Array(4)])).y.data], [3, 4, 5, 6]);
});

test("classify, detect and a Detector, with the repository's configs", async () => {
  const keys = Object.entries(ultralyticsKeys("detect", ["red", "blue"], [64, 64]));
  using _ = await serveHub({
    "onnx/model.onnx": meanColour(float(1, 3, 4, 4), [2, 3]),
    "config.json": JSON.stringify({ id2label: { 0: "red", 1: "green", 2: "blue" } }),
    "preprocessor_config.json": JSON.stringify({ do_normalize: true, image_mean: [0, 0, 0], image_std: [1, 1, 1] }),
    "yolo/boxes.onnx": colourDetector({}),
    "yolo/metadata.yaml": keys.map(([key, value]) => `${key}: ${value}\n`).join(""),
  });
  const boxes = "hf://me/net/yolo/boxes.onnx";
  await using detector = await Detector.open(boxes);
  const found = [
    await detector.detect(await readImage(scene)),
    (await tenon(`detect ${boxes} scene.png`)).images[0].detections,
    (await tenon("classify hf://me/net/onnx/model.onnx scene.png --top 1")).images[0].classes,
  ];
  assert.deepEqual(
    found.map((each) => each.map(({ label }) => label)),
    [["red"], ["red"], ["red"]],
  );
});

testWith(["tflite"], "label_classify", async () => {
  const net = new Net("float32");
  using _ = await serveHub({
    "net.tflite": net.write(net.reshape(net.input([1, 1, 1, 3]), [1, 3], net.numbers([1, -1]))),
  });
  const folder = folderWith({ "green.png": await sceneOf(1, 1, ["#0f0", 0, 0, 1, 1]), "labels.txt": "r\ng\nb" });
  const args = ["label_classify", "-m", "hf://me/net/net.tflite", "-i", "green.png", "-l", "labels.txt"];
  const { code, stderr } = await runScript("src/cli/main.ts", args, { cwd: folder });
  assert.equal(code, 0, stderr);
  assert.match(stderr, /: 1 g$/m);
});
