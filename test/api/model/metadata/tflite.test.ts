// TFLite's metadata, and the archive behind a model.
import assert from "node:assert/strict";
import { join } from "node:path";
import { readTfliteMetadata } from "../../../../src/api/backends/tflite/attachments.ts";
import { runTask } from "../../../../src/base/task.ts";
import { getModelInfo } from "../../../../src/mod.ts";
import { assets } from "../../../support/assets.ts";
import {
  describeModel,
  graphOf,
  KEYS,
  KEYS_AS_JSON,
  PETS,
  tfliteClassifier,
  withArchive,
  writeTfliteMetadata,
} from "../../../support/metadata.ts";
import { test, testWith } from "../../../support/test.ts";
import { FLAT, finishFlatBuffer, writeTflite } from "../../../support/tflite-writer.ts";

const source = "the file's TFLite metadata";
const INPUT = { image: {}, mean: [127.5], std: [127.5] };
const LABELLED = { inputs: [INPUT], outputs: [{ files: [["labels.txt", "axisLabels"]] }] };
const COLOURS = "red\ngreen\nblue\n";

const describe = (bytes, graph = graphOf([1, 1, 1, 3], [1, 3])) => describeModel(graph, { name: "a.tflite", bytes });
const classifier = (metadata, files, options) => describe(withArchive(tfliteClassifier(metadata), files, options));
const labelsIn = async (text) => (await classifier(LABELLED, { "labels.txt": text })).labels;

test("a classifier has its texts, its picture and its labels, from an archive of any making", async () => {
  const texts = { name: "Colours", description: "Names a pixel's colour", version: "v2", author: "Zoë" };
  const inputs = [{ image: { size: [4, 2] }, mean: [123.675, 116.28, 103.53], std: [58.4] }];
  const image = { source, mean: [123.675, 116.28, 103.53], std: [58.4], channelOrder: "RGB", width: 4, height: 2 };
  for (const options of [{}, { isDeflated: true }, { start: 0 }, { comment: "made by hand" }])
    assert.deepEqual(await classifier({ ...LABELLED, ...texts, inputs }, { "labels.txt": COLOURS }, options), {
      ...texts,
      task: "classify",
      labels: ["red", "green", "blue"],
      image,
      custom: {},
    });
});

test("a uint8 input takes pixels whatever the normalisation says, and no other input does", async () => {
  const imageOf = async (dtype, input) => {
    const graph = graphOf({ dtype, shape: [1, 1, 1, 3], quantization: { scale: 1, zeroPoint: 0 } }, [1, 3]);
    return (await describe(tfliteClassifier({ inputs: [input] }), graph)).image;
  };
  for (const input of [INPUT, { image: {} }])
    assert.deepEqual(await imageOf("uint8", input), { source, takesPixels: true, channelOrder: "RGB" });
  assert.deepEqual(await imageOf("int8", INPUT), { source, mean: [127.5], std: [127.5], channelOrder: "RGB" });
  assert.deepEqual(await imageOf("int8", { image: {} }), { channelOrder: "RGB" });
  assert.equal(await imageOf("uint8", {}), undefined);
});

test("the labels are the English names if there are any, and never a vocabulary or one head's of several", async () => {
  const files = { "ids.txt": "/m/1\n/m/2\n/m/3", "fr.txt": "rouge\nvert\nbleu", "en.txt": "red\n\nblue", "v.txt": "a" };
  const labelsOf = async (...listed) => (await classifier({ outputs: [{ files: listed }] }, files)).labels;
  const [ids, french, english] = [["ids"], ["fr", "fr"], ["en", "en-GB"]].map(([name, locale]) => [
    `${name}.txt`,
    "axisLabels",
    locale,
  ]);
  assert.deepEqual(await labelsOf(["v.txt", "vocabulary"], ids, french, english), ["red", "/m/2", "blue"]);
  assert.deepEqual(await labelsOf(french, ids), ["rouge", "vert", "bleu"]);
  assert.equal(await labelsOf(["v.txt", "vocabulary"]), undefined);
  const heads = withArchive(tfliteClassifier({ outputs: [{ files: [french] }, { files: [english] }] }), files);
  assert.deepEqual(await describe(heads, graphOf([1, 1, 1, 3], [1, 3], [1, 3])), { custom: {} });
});

test("a packed label file has one class a line, however it was saved and whatever its lines look like", async () => {
  const saved = [`\ufeff${COLOURS}`, COLOURS.replaceAll("\n", "\r\n"), Buffer.from(`\ufeff${COLOURS}`, "utf16le")];
  for (const text of [...saved, `${COLOURS}\n\n`, "0 red\n1 green\n2 blue"])
    assert.deepEqual(await labelsIn(text), ["red", "green", "blue"]);
  for (const lines of [
    ["name", "# sign", "a,b"],
    ["1 door", "2 doors", "4 door saloon"],
    ["", " ", ""],
    ["{", "[", "names:"],
  ])
    assert.deepEqual(await labelsIn(`${lines.join("\n")}\n`), lines);
});

const ROLES = { location: [1, 10, 4], category: [1, 10], score: [1, 10], "number of detections": [1] };

/** The file has its outputs in the order of `roles`. */
function ssd(roles, { box = { order: [1, 0, 3, 2] }, isNamed = true, loaded = roles } = {}) {
  const more = { location: { box }, category: { files: [["labels.txt", "valueLabels"]] }, score: { minScore: 0.3 } };
  const outputs = roles.map((role) => ({ name: isNamed ? role : "output", ...more[role] }));
  const tensors = Object.fromEntries(roles.map((role) => [role, { shape: ROLES[role] }]));
  const model = writeTflite({
    tensors,
    inputs: [],
    outputs: roles,
    nodes: [],
    metadata: writeTfliteMetadata({ outputs }),
  });
  const ports = loaded.map((role) => ({ name: role, shape: ROLES[role] }));
  return describe(withArchive(model, { "labels.txt": COLOURS }), graphOf([1, 8, 8, 3], ...ports));
}

test("an SSD's outputs are found by their roles, or else by the usual order, in any backend's order", async () => {
  const usual = Object.keys(ROLES);
  const shuffled = ["score", "location", "number of detections", "category"];
  const outputs = { boxes: "location", classes: "category", scores: "score", count: "number of detections" };
  for (const described of [ssd(shuffled), ssd(usual, { isNamed: false }), ssd(shuffled, { loaded: usual })])
    assert.deepEqual(await described, {
      task: "detect",
      labels: ["red", "green", "blue"],
      boxes: { layout: "ssd", normalized: true, outputs, edgeOrder: [1, 0, 3, 2], minScore: 0.3 },
      custom: {},
    });
  const { boxes } = await ssd(usual, { box: { order: [], coordinates: 1 } });
  assert.deepEqual([boxes.normalized, boxes.edgeOrder], [false, [0, 1, 2, 3]]);
  assert.match((await ssd(usual, { box: { order: [], type: 3 } })).problems[0], /not given by their edges/);
  assert.match((await ssd(usual, { box: { order: [0, 0, 1, 2] } })).problems[0], /order of a box's edges/);
});

test("a calibration of the scores is read, and one that is damaged marks the scores", async () => {
  const outputs = [{ calibration: [1, 0.2], minScore: 0.4, files: [["c.txt", "calibration"]] }];
  const scoresOf = async (files) => (await classifier({ outputs }, files)).scores;
  const classes = [{ scale: 1, slope: 2, offset: 3 }, null, { scale: 0.5, slope: 1, offset: -1, minScore: 0.1 }];
  assert.deepEqual(await scoresOf({ "c.txt": "1,2,3\n\n0.5, 1, -1, 0.1\n" }), {
    minScore: 0.4,
    calibration: { transform: "log", defaultScore: 0.2, classes },
  });
  assert.match((await scoresOf({ "c.txt": "1,2\n\n\n" })).problem, /"c.txt".* line 1 is "1,2"/);
  assert.match((await scoresOf({ "c.txt": "1,2,3" })).problem, /1 lines for 3 classes/);
  assert.match((await scoresOf(undefined)).problem, /not packed with the model/);
});

test("Ultralytics' keys are read from each file that it has used, and are not taken for the labels", async () => {
  const python = `{'description': '${KEYS.description}', 'version': '8.3.40', 'stride': 32, 'task': 'detect', 'imgsz': [64, 96], 'names': ${KEYS.names}}`;
  const graph = graphOf(
    { dtype: "uint8", shape: [1, 64, 96, 3], quantization: { scale: 0.004, zeroPoint: 3 } },
    [1, 7, 126],
  );
  const described = { inputs: [{ image: {} }], outputs: [{ files: [["temp_meta.txt", "axisLabels"]] }] };
  for (const [metadata, files] of [
    [described, { "temp_meta.txt": python }],
    [undefined, { "metadata.json": KEYS_AS_JSON }],
  ]) {
    const bytes = withArchive(tfliteClassifier(metadata), files, { isDeflated: true });
    const { custom, labels, image, problems } = await describe(bytes, graph);
    assert.deepEqual([custom, labels, image.std, problems], [KEYS, PETS, [255], undefined]);
  }
});

test("keys that Windows saved in its own encoding are read, if their labels are whole", async () => {
  const text = `{'description': 'trained on données.yaml', 'stride': 32, 'names': ${KEYS.names}}`;
  const { labels, problems } = await classifier(undefined, { "temp_meta.txt": Buffer.from(text, "latin1") });
  assert.deepEqual([labels, problems], [PETS, undefined]);
});

test("a model's weights are not read", async () => {
  const tensors = { weights: { shape: [1 << 20], data: new Float32Array(1 << 20) } };
  const model = writeTflite({ tensors, inputs: [], outputs: [], nodes: [], metadata: writeTfliteMetadata(LABELLED) });
  const bytes = withArchive(model, { "labels.txt": COLOURS });
  let total = 0;
  function read(offset, length) {
    total += length;
    return bytes.subarray(offset, offset + length);
  }
  const said = await runTask(readTfliteMetadata({ read, size: bytes.length, graph: graphOf([1, 1, 1, 3], [1, 3]) }));
  assert.equal(said.find(({ labels }) => labels).labels.length, 3);
  assert.ok(total < 70_000, `${total} bytes were read`);
});

test("each kind of damage to a packed file is named, and the rest is still read", async () => {
  const bomb = { "labels.txt": Buffer.alloc(9_000_000, "a") };
  const cases = [
    [{ other: "" }, {}, /"labels.txt" in the model's file: it is not packed/],
    [{ "labels.txt": "" }, {}, /it has no labels/],
    [{ "labels.txt": "a\0b" }, {}, /not UTF-8 or UTF-16/],
    [{ "labels.txt": Buffer.from("caf\xe9", "latin1") }, {}, /not UTF-8 or UTF-16/],
    [{ "labels.txt": COLOURS }, { claims: { checksum: 1 } }, /checksum is wrong/],
    [{ "labels.txt": COLOURS }, { claims: { method: 12 } }, /compressed by method 12/],
    [{ "labels.txt": "\xff\xff" }, { claims: { method: 8 } }, /does not unpack/],
    [{ "labels.txt": COLOURS }, { claims: { flags: 1 } }, /has a password/],
    [{ "labels.txt": "a\n".repeat(1_000_001) }, { isDeflated: true }, /more than 1000000 classes/],
    [bomb, { isDeflated: true }, /9000000 bytes, and the limit is 8000000/],
    [bomb, { isDeflated: true, claims: { size: 100 } }, /unpacks to more than its 100 bytes/],
    [Object.fromEntries(Array.from({ length: 10_001 }, (_, at) => [at, ""])), {}, /more than 10000 files/],
  ];
  for (const [files, options, cause] of cases) {
    const { labels, image, problems } = await classifier(LABELLED, files, options);
    assert.match(problems[0], cause);
    assert.deepEqual([labels, image.mean], [undefined, [127.5]]);
  }
});

test("each kind of damage to the metadata itself is named", async () => {
  const { list, table, text } = FLAT;
  const once = (write, offset) => (builder) => (offset ??= write(builder));
  const shared = (write) => list(Array(1000).fill(once(write)));
  const tangle = table(
    null,
    null,
    null,
    list([table(null, null, shared(table(...Array(6), shared(table(text("a"))))))]),
  );
  const cases = [
    [Buffer.from("not a FlatBuffer"), /does not have the mark "M001"/],
    [writeTfliteMetadata(LABELLED).subarray(0, 40), /an offset leads outside it/],
    [new Uint8Array(8_000_001), /the limit is 8000000/],
    [finishFlatBuffer(tangle, "M001"), /too many entries/],
    [{ inputs: [{ ...INPUT, std: [0] }] }, /the std is 0/],
    [{ inputs: [{ ...INPUT, mean: [Number.NaN] }] }, /the mean is NaN/],
    [{ inputs: [{ ...INPUT, mean: [1, 2] }] }, /the mean has 2 values, and the input is \[1, 1, 1, 3\]/],
    [{ outputs: [{}, {}] }, /describes 2 outputs, and the model has 1/],
  ];
  for (const [metadata, cause] of cases) {
    const { problems, ...rest } = await classifier(metadata);
    assert.match(problems.join(), cause);
    assert.deepEqual(rest, { custom: {} });
  }
});

testWith(["tflite", "zooTflite"], "MediaPipe's models give their normalisations and labels", async () => {
  const read = async (name) => (await getModelInfo(join(assets.zooTflite, `tflite/${name}.tflite`))).metadata;
  const face = await read("face_detection_short_range");
  assert.deepEqual(
    [face.image, face.problems],
    [{ source, mean: [127.5], std: [127.5], channelOrder: "RGB" }, undefined],
  );
  const selfie = await read("selfie_segmentation");
  assert.deepEqual([selfie.image.std, selfie.labels, selfie.task], [[255], ["selfie"], undefined]);
  assert.deepEqual((await read("hand_landmark_lite")).labels, ["Left", "Right"]);
  assert.equal((await read("iris_landmark")).image, undefined);
});
