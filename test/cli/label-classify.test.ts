// `tenon label_classify`, against the behaviour of OpenHarmony's tool.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import sharp from "sharp";
import { showNumber } from "../../src/cli/label-classify/output.ts";
import { resize } from "../../src/cli/label-classify/pixels.ts";
import { withAlpha } from "../../src/cli/label-classify/rgba.ts";
import { readSettings } from "../../src/cli/label-classify/settings.ts";
import { Interpreter } from "../../src/mod.ts";
import { readImage, readLabels } from "../../src/vision.ts";
import { assets } from "../support/assets.ts";
import { assertNear } from "../support/expect.ts";
import { withLibrariesIn } from "../support/loader.ts";
import { nnrtDouble } from "../support/nnrt-delegate.ts";
import { folderWith, root, runScript } from "../support/process.ts";
import { test, testWith } from "../support/test.ts";
import { Net } from "../support/tflite-net.ts";
import { OP, writeTflite } from "../support/tflite-writer.ts";

/** 24 bits a pixel. */
function bmpOf({ data, width, height }, isTopDown = false) {
  const stride = 4 * Math.ceil((3 * width) / 4);
  const file = Buffer.alloc(54 + stride * height);
  file.write("BM");
  for (const [at, value] of [
    [2, file.length],
    [10, 54],
    [14, 40],
    [18, width],
    [22, isTopDown ? -height : height],
    [26, 1 | (24 << 16)],
  ])
    file.writeInt32LE(value, at);
  for (const [at, level] of data.entries()) {
    const [row, column] = [Math.floor(at / (3 * width)), at % (3 * width)];
    file[54 + (isTopDown ? row : height - 1 - row) * stride + column + 2 - 2 * (column % 3)] = level;
  }
  return file;
}

const PICTURE = { data: Uint8Array.of(255, 0, 51, 0, 204, 255), width: 1, height: 2 };
const FILES = { "grace_hopper.bmp": bmpOf(PICTURE), "labels.txt": "0:zero\r\n1:one\r\n2:two\r\n3:three\r\n4:four" };

/** Its scores are its input. */
function flattening(dtype = "float32", quantization = {}, shape = [1, 2, 1, 3]) {
  const net = new Net(dtype);
  return net.write(net.reshape(Object.assign(net.input(shape), quantization), [1, 6], net.numbers([1, -1])));
}

async function classify(args, files = {}, env = {}) {
  const cwd = folderWith({ ...FILES, "mbv2.tflite": flattening(), ...files });
  const { code, stdout, stderr } = await runScript("src/cli/main.ts", ["label_classify", ...args], { cwd, env });
  return {
    code,
    stdout,
    cwd,
    lines: stderr
      .replace(/(?<=average time: )[\d.e-]+/, "T")
      .split("\n")
      .slice(0, -1),
  };
}
const withNnrt = () => withLibrariesIn(dirname(nnrtDouble()));
const TIMING = ["INFO: Invoke for 1 times", "INFO: invoked, average time: T ms"];
const BEST = ["INFO: 1: 5 ", "INFO: 1: 0 0:zero", "INFO: 0.6: 4 4:four"];

test("numbers are printed as a C++ stream prints them", () => {
  const cases = {
    0.536433: 0.5364331,
    0.0001: 1e-4,
    "9.5e-05": 9.5e-5,
    194.972: 194.9719,
    "-128": -128,
    "1e+06": 999_999.6,
    0: 0,
    "-inf": -1 / 0,
  };
  for (const [text, value] of Object.entries(cases)) assert.equal(showNumber(value), text);
});

test("flags are read as getopt and TFLite read them", () => {
  const args =
    "-mnet.tflite --image a.png --lab=l.txt -b -1.5 -s2 -a 1 --device=apu --performance=extreme --priority default --max_delegate_num=-1 --enable_fp16 --allow_dynamic_dimensions=false";
  const { model, image, labels, mean, std, shapes, nnrt } = readSettings([...args.split(" "), "-p", "in:0:1,2;b:3"]);
  assert.deepEqual(
    [model, image, labels, mean, std, [...shapes]],
    [
      "net.tflite",
      "a.png",
      "l.txt",
      -1.5,
      2,
      [
        ["in:0", [1, 2]],
        ["b", [3]],
      ],
    ],
  );
  assert.deepEqual(JSON.parse(JSON.stringify(nnrt)), {
    device: "apu",
    performanceMode: "extreme",
    float16: true,
    dynamicDimensions: false,
  });
  for (const wrong of [
    "-c 0",
    "-c x",
    "-s 0",
    "-p in",
    "--priority=extreme",
    "--input_ 1",
    "-t 4",
    "-m",
    "--enable_fp16 false",
  ])
    assert.throws(() => readSettings(wrong.split(" ")), /must be|not an option|needs a value|no option/, wrong);
});

testWith(["tflite"], "an image is resized as TFLite's RESIZE_BILINEAR does it", async () => {
  const image = { width: 7, height: 5, data: Uint8Array.from({ length: 105 }, (_, at) => (at * 97) % 256) };
  for (const [height, width] of [
    [3, 4],
    [11, 9],
    [5, 7],
  ]) {
    const size = { shape: [2], dtype: "int32", data: Int32Array.of(height, width) };
    const tensors = { x: { shape: [1, 5, 7, 3] }, size, y: { shape: [1, height, width, 3] } };
    await using model = await Interpreter.open(
      writeTflite({ tensors, inputs: ["x"], outputs: ["y"], nodes: [[OP.RESIZE_BILINEAR, ["x", "size"], ["y"]]] }),
    );
    assertNear(resize(image, width, height), model.runSync([Float32Array.from(image.data)]).y.data, 1e-3);
  }
});

testWith(["tflite"], "it has the original's defaults and lines, and drops low scores", async () => {
  const { code, stdout, lines } = await classify(["-w", "2", "-z", "1"]);
  assert.deepEqual(
    { code, stdout, lines },
    {
      code: 0,
      stdout: "1\t-1\t-0.6\t-1\t0.6\t1\t\n",
      lines: ["INFO: Warm-up for 2 times", ...TIMING, "INFO: Outputs Data:", ...BEST],
    },
  );
});

testWith(["tflite"], "a top-down BMP and a PNG give the same as a plain BMP", async () => {
  const png = await sharp(PICTURE.data, { raw: { width: 1, height: 2, channels: 3 } })
    .png()
    .toBuffer();
  for (const image of [bmpOf(PICTURE, true), png])
    assert.deepEqual((await classify(["-i", "image"], { image })).lines, [...TIMING, ...BEST]);
});

testWith(["tflite"], "a model of four channels gets the alpha as it is stored", async () => {
  const rgba = Uint8Array.of(255, 0, 51, 0, 0, 204, 255, 128);
  const png = await sharp(rgba, { raw: { width: 1, height: 2, channels: 4 } })
    .png()
    .toBuffer();
  const bmp = bmpOf(PICTURE);
  bmp[28] = 32;
  bmp[57] = 128;
  const folder = folderWith({ png, bmp, opaque: bmpOf(PICTURE) });
  for (const [name, wanted] of [
    ["bmp", rgba],
    ["opaque", PICTURE.data],
  ]) {
    const path = join(folder, name);
    assert.deepEqual((await withAlpha(path, await readImage(path))).data, wanted);
  }
  const net = new Net();
  const files = { png, "mbv2.tflite": net.write(net.reshape(net.input([1, 2, 1, 4]), [1, 8])) };
  const { stdout } = await classify(["-i", "png", "-z", "1", "-b", "0", "-s", "1"], files);
  assert.deepEqual(stdout.trim().split("\t").map(Number), [...rgba]);
});

testWith(["tflite"], "a quantised model's own parameters are used, going in and coming out", async () => {
  const run = async (model, ...args) => {
    const { stdout, lines } = await classify(["-z", "1", "-n", "1", ...args], { "mbv2.tflite": model });
    return [stdout.trim().split("\t").map(Number), lines.at(-1)];
  };
  assert.deepEqual(await run(flattening("int8", { scale: 0.02, zeroPoint: 10 })), [
    [60, -40, -20, -40, 40, 60],
    "INFO: 1: 5 ",
  ]);
  const fromZero = flattening("uint8", { scale: 0.004, zeroPoint: 0 });
  assert.deepEqual(await run(fromZero), [[...PICTURE.data], "INFO: 1.02: 5 "]);
  assert.deepEqual(await run(fromZero, "-b", "0", "-s", "510"), [[125, 0, 25, 0, 100, 125], "INFO: 0.5: 5 "]);
});

testWith(["tflite"], "-p resizes an input, and -v lists the tensors", async () => {
  const { lines } = await classify(["-v1", "-n1", "-p", "t0:1,2,1,3"], {
    "mbv2.tflite": flattening("int8", { scale: 0.5 }, [1, 1, 1, 3]),
  });
  assert.deepEqual(
    lines.map((line) => line.replace("INFO: ", "")),
    [
      ...[
        "tensors size: 3",
        "nodes size: 1",
        "inputs: 1",
        "input(0) name: t0",
        "0: t0, 3, 9, 0.5, -3",
        "1: t1, 8, 2, 0, 0",
        "2: t2, 6, 9, 0.5, -3",
      ],
      ...["number of inputs: 1", "number of outputs: 1", "input index: 0", "Susccess to resize index 0."],
      ...[
        "len: 62",
        "width, height, channels: 1, 2, 3",
        "input: 0",
        "Invoke for 1 times",
        "invoked, average time: T ms",
        "1: 5 ",
      ],
    ],
  );
});

testWith(["tflite"], "every failure is an ERROR line and the exit code 1, as is the usage", async () => {
  const cases = [
    [["-m", "absent.tflite"], /^ERROR: .*absent\.tflite/],
    [["-i", "labels.txt"], /^ERROR: Cannot read the image/],
    [["-l", "absent.txt"], /^ERROR: Labels file absent\.txt not found$/],
    [["-p", "other:1,2"], /^ERROR: The input name is error: other/m],
    [["--nothing"], /^ERROR: --nothing is not an option\nINFO: label_classify -m/],
    [[], /^INFO: label_classify -m/],
  ];
  for (const [args, message] of cases) {
    const { code, lines } = await classify(args);
    assert.equal(code, 1);
    assert.match(lines.join("\n"), message);
  }
});

testWith(["tflite"], "with -a 1 and no NNRt it warns, and runs on the CPU", async () => {
  const { code, lines } = await classify(["-a", "1", "--device=gpu"]);
  assert.deepEqual(
    { code, lines },
    { code: 0, lines: ["WARN: NNRT acceleration is unsupported on this platform.", ...TIMING, ...BEST] },
  );
});

testWith(["tflite"], "with the test double of NNRt: the delegate's flags reach it", async () => {
  const { lines, cwd } = await classify(["-a1", "-v1", "--cache_dir=cache", "--model_token=net"], {}, withNnrt());
  assert.ok(lines.includes("INFO: node 0 RESHAPE partition 0"));
  assert.match(readdirSync(join(cwd, "cache")).join(), /^net-\w+$/);
  const refused = await classify(["-a1", "--device=tpu"], {}, withNnrt());
  assert.deepEqual([refused.code, /^ERROR: .*no device "tpu"/.test(refused.lines[0])], [1, true]);
});

testWith(
  ["tflite", "resnetTflite", "labels"],
  "with the test double of NNRt: ResNet-18 gives the same five classes with -a 0 and -a 1",
  async () => {
    const photograph = await readImage(readFileSync(join(root, "docs/pictures/hopper.jpg")));
    const files = { "grace_hopper.bmp": bmpOf(photograph), "labels.txt": readLabels(assets.labels).join("\n") };
    const [onCpu, onNnrt] = await Promise.all(
      ["0", "1"].map((use) => classify(["-m", assets.resnetTflite, "-a", use], files, withNnrt())),
    );
    assert.deepEqual(
      [onCpu.lines.slice(0, 2), onNnrt.lines.slice(0, 3)],
      [TIMING, ["INFO: Applied NNRT delegate.", ...TIMING]],
    );
    const [wanted, got] = [onCpu, onNnrt].map(({ lines }) => lines.slice(-5).map((line) => line.split(": ").slice(1)));
    assert.deepEqual(
      got.map(([, name]) => name),
      wanted.map(([, name]) => name),
    );
    assertNear(
      got.map(([score]) => Number(score)),
      wanted.map(([score]) => Number(score)),
      1e-5,
    );
    assert.equal(got[0][1], "652 military uniform");
  },
);
