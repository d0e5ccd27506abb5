// Ultralytics' keys, wherever its exporters put them.
import assert from "node:assert/strict";
import fc from "fast-check";
import { parsePython, textsOf } from "../../../../src/api/model/metadata/python.ts";
import { PROPERTY } from "../../../support/expect.ts";
import {
  describeModel,
  graphOf,
  KEYS,
  KEYS_AS_JSON,
  KEYS_AS_YAML,
  PETS,
  withBizCode,
} from "../../../support/metadata.ts";
import { test } from "../../../support/test.ts";

const [INPUT, TABLE] = [
  [1, 3, 64, 96],
  [1, 7, 126],
];
const V5 = { stride: "32", names: KEYS.names };
const describe = (custom, ...outputs) => describeModel(graphOf(INPUT, ...outputs), { custom });

const detector = (source) => ({
  task: "detect",
  labels: PETS,
  image: {
    ...{ source, mean: [0], std: [255], channelOrder: "RGB", width: 96, height: 64 },
    ...{ fit: "letterbox", filter: "bilinear", paddingLevel: 114 },
  },
  boxes: { layout: "yolov8" },
  custom: KEYS,
});

test("the keys say the same in an ONNX file, in MNN's bizCode and in a file beside the model", async () => {
  const graph = graphOf(INPUT, TABLE);
  const inFile = detector("the file's Ultralytics metadata");
  assert.deepEqual(await describe(KEYS, TABLE), inFile);
  assert.deepEqual(await describeModel(graph, { name: "a.mnn", bytes: withBizCode(KEYS_AS_JSON) }), inFile);
  assert.deepEqual(await describeModel(graph, { name: "a.mnn", bytes: withBizCode("MNN") }), { custom: {} });
  const saved = [`\ufeff${KEYS_AS_YAML}`.replaceAll("\n", "\r\n"), Buffer.from(`\ufeff${KEYS_AS_YAML}`, "utf16le")];
  for (const [name, config, text = KEYS_AS_YAML] of [
    ...saved.map((text) => ["model.ncnn.param", "metadata.yaml", text]),
    ["inference_model/model.pdmodel", "metadata.yaml"],
    ["best.param", "best.yaml"],
  ])
    assert.deepEqual(
      await describeModel(graph, { name, beside: { [config]: text } }),
      detector(`${config} beside the model`),
    );
});

test("each kind of export has its task and its layout, and none is given where the shapes disagree", async () => {
  const [rows, masks] = [
    [1, 300, 6],
    [1, 32, 16, 24],
  ];
  const cases = [
    [{ ...KEYS, end2end: "True" }, [rows], "detect", "end-to-end"],
    [{ ...KEYS, end2end: "False", args: "{'batch': 1, 'nms': True}" }, [rows], "detect", "end-to-end"],
    [{ ...KEYS, end2end: "False", args: "{'nms': None}" }, [TABLE], "detect", "yolov8"],
    [{ ...KEYS, description: "Ultralytics YOLOv10n model" }, [rows], "detect", "end-to-end"],
    [{ ...KEYS, description: "Ultralytics YOLO26n model" }, [TABLE], "detect", "yolov8"],
    [{ ...KEYS, description: "Ultralytics YOLO11n model trained on rtdetr/a.yaml" }, [TABLE], "detect", "yolov8"],
    [
      { ...KEYS, description: "Ultralytics YOLO_nas_s model" },
      [
        [1, 126, 4],
        [1, 126, 3],
      ],
      "detect",
      undefined,
    ],
    [KEYS, [rows], "detect", undefined],
    [KEYS, [[1, 39, 126], masks], "segment", "yolov8"],
    [{ ...KEYS, task: "obb" }, [[1, 8, 126]], "obb", "yolov8"],
    [{ ...KEYS, task: "semantic" }, [[1, 3, 64, 96]], "semantic", undefined],
    [V5, [[1, 378, 8]], "detect", "yolov5"],
    [V5, [[1, 378, 40], masks], "segment", "yolov5"],
    [
      V5,
      [
        [1, 3, 8, 12, 8],
        [1, 3, 4, 6, 8],
      ],
      "detect",
      "yolov5",
    ],
    [V5, [TABLE], "detect", "yolov8"],
    [V5, [rows], "detect", undefined],
  ];
  for (const [keys, outputs, ...wanted] of cases) {
    const { task, boxes } = await describe(keys, ...outputs);
    assert.deepEqual([task, boxes?.layout, boxes?.normalized], [...wanted, undefined], JSON.stringify([keys, outputs]));
  }
  const { boxes } = await describe({ ...KEYS, task: "pose", kpt_shape: "[17, 3]" }, [1, 58, 126]);
  assert.deepEqual(boxes, { layout: "yolov8", keypoints: { count: 17, values: 3 } });
});

test("RT-DETR has its own layout, and is stretched", async () => {
  for (const keys of [{ description: "Ultralytics rtdetr-l model" }, { head: "RTDETRDecoder", end2end: "False" }]) {
    const { boxes, image } = await describe({ ...KEYS, ...keys }, [1, 300, 7]);
    assert.deepEqual([boxes, image.fit], [{ layout: "rt-detr", normalized: true }, "stretch"]);
  }
});

test("a classifier is prepared as the release that exported it would", async () => {
  const square = { ...KEYS, task: "classify", imgsz: "[64, 64]" };
  const imagenet = [58.395, 57.12, 57.375];
  for (const [keys, ...wanted] of [
    [square, [255], "crop", "antialias"],
    [{ ...square, imgsz: "[64, 96]" }, [255], "stretch", "antialias"],
    [{ ...square, version: "8.0.53" }, [255], "crop", "bilinear"],
    [{ ...square, version: "8.0.52" }, imagenet, "crop", "bilinear"],
    [V5, imagenet, "crop", "bilinear"],
  ]) {
    const { task, boxes, image } = await describe(keys, [1, 3]);
    assert.deepEqual([task, boxes, image.std, image.fit, image.filter], ["classify", undefined, ...wanted]);
  }
});

test("an RKNN export divides by 255 itself", async () => {
  const imageOf = async (dtype) => {
    const graph = graphOf({ dtype, shape: [1, 64, 96, 3] }, TABLE);
    return (await describeModel(graph, { name: "a.rknn", beside: { "metadata.yaml": KEYS_AS_YAML } })).image;
  };
  const [bytes, floats] = [await imageOf("uint8"), await imageOf("float32")];
  assert.deepEqual([bytes.takesPixels, bytes.std, floats.takesPixels, floats.std], [true, undefined, undefined, [1]]);
});

test("labels in YAML stay text", async () => {
  const yaml = "stride: 32\nnames:\n  0: no\n  1: '007'\n  2: 1.50\n  3: true\n  4: 猫\n  5: null\n";
  const { labels } = await describeModel(graphOf(INPUT, [1, 378, 11]), { beside: { "metadata.yaml": yaml } });
  assert.deepEqual(labels, ["no", "007", "1.50", "true", "猫", "null"]);
});

test("a YAML file says nothing of a model that it cannot be about", async () => {
  const beside = { "metadata.yaml": KEYS_AS_YAML };
  for (const [graph, files] of [
    [graphOf([1, 3, 64, 64], TABLE), beside],
    [graphOf(INPUT, [1, 84, 126]), beside],
    [graphOf(INPUT, TABLE), { ...beside, "other.onnx": "" }],
    [graphOf(INPUT, TABLE), { "net.yaml": "path: pets\nnames:\n  0: a\n  1: b\n  2: c\n", "metadata.yaml": ": [" }],
  ])
    assert.deepEqual(await describeModel(graph, { beside: files }), { custom: {} });
  const { labels } = await describeModel(graphOf(INPUT, TABLE), { beside: { ...beside, "net_int8.onnx": "" } });
  assert.deepEqual(labels, PETS);
});

test("`names` alone gives labels, and nothing else", async () => {
  const custom = { names: KEYS.names };
  assert.deepEqual(await describe(custom, [1, 3]), { labels: PETS, custom });
});

test("a damaged key is named, and the others are still read", async () => {
  for (const [keys, cause] of [
    [{ names: "{0: 'cat" }, /"names" in the file's Ultralytics metadata: it ends early/],
    [{ names: "{0: cat}" }, /"cat" is out of place at character 7/],
    [{ names: "{'a': 'cat'}" }, /"a" is not a class number/],
    [{ names: "{4000000000: 'cat'}" }, /not a class number from 0 to 999999/],
    [{ names: "[".repeat(100_000) }, /nested more than 32 deep/],
    [{ names: `['${"a".repeat(8_000_000)}']` }, /the limit is 8000000/],
    [{ imgsz: "[0, 64]" }, /"imgsz" .* a side is 0/],
    [{ kpt_shape: "[17, 5]" }, /a point has 2 or 3 values, not 5/],
    [{ args: "{'nms' True}" }, /"args"/],
  ]) {
    const { problems, image } = await describe({ ...KEYS, ...keys }, TABLE);
    assert.deepEqual([problems.length, image.std], [1, [255]]);
    assert.match(problems[0], cause);
  }
  for (const text of ["stride: 32\nnames: [a", "stride: &a [1, 1]\nnames: [*a, *a]"]) {
    const { problems } = await describeModel(graphOf(INPUT, TABLE), { beside: { "metadata.yaml": text } });
    assert.match(problems[0], /^Cannot read metadata.yaml beside the model: it is not valid YAML/);
  }
});

test("Python's literals are read, and any value that is written as one is read back", () => {
  const literal = String.raw`{0: ('a\'\n\x1b\u732b\U0001f600\\', "it's"), 1: [None, True, -1.5e-3,],}`;
  assert.deepEqual(parsePython(literal), { 0: ["a'\n\x1b猫😀\\", "it's"], 1: [null, true, -0.0015] });
  const plain = (value) => JSON.parse(JSON.stringify(value));
  const property = fc.property(fc.jsonValue({ stringUnit: "binary", maxDepth: 4 }), (value) => {
    assert.deepEqual(parsePython(textsOf({ list: plain([value]) }).list), plain([value]));
  });
  fc.assert(property, PROPERTY);
});
