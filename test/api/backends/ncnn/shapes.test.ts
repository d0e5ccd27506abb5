// ncnn checks no shapes, so the shim checks those that reach each layer.
import assert from "node:assert/strict";
import { Interpreter, Tensor } from "../../../../src/mod.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { assertAnswer, feedsFor, openBranches } from "../../../support/branches.ts";
import { repeats, SEED } from "../../../support/effort.ts";
import { assertNear, assertTensor, invalid } from "../../../support/expect.ts";
import { noise } from "../../../support/kernels.ts";
import { recorded } from "../../../support/log.ts";
import { fixture } from "../../../support/models.ts";
import { testWith } from "../../../support/test.ts";
import { LAYERS, nearby, netOf, waves, weightsOf } from "./nets.ts";

const feedsOf = (shapes, seed = 0) => shapes.map((shape, at) => waves(shape, seed + at));
const open = (source, config) => Interpreter.open(source, { threads: 1, ...config });

function randomOf(seed) {
  const bytes = noise(1 << 16, seed).values();
  return () => bytes.next().value / 256;
}

/** The outputs, or else the error. */
function outcomeOf(model, feeds) {
  try {
    return Object.values(model.runSync(feeds));
  } catch (error) {
    return error;
  }
}

function assertSame(got, wanted, tolerance = 1e-3) {
  if (got instanceof Error || wanted instanceof Error) throw got instanceof Error ? got : wanted;
  assert.deepEqual(...[got, wanted].map((outputs) => outputs.map(({ shape }) => [...shape])));
  for (const [at, { data }] of got.entries()) assertNear(data, wanted[at].data, tolerance, tolerance);
}

function about(label, check) {
  try {
    check();
  } catch (cause) {
    throw new Error(`${label}: ${cause.message}`, { cause });
  }
}

const stacked = (first, second) =>
  first.map(({ data, shape }, at) =>
    Tensor.from(Float32Array.from([...data, ...second[at].data]), [2, ...shape.slice(1)]),
  );

testWith(["ncnn"], "each ncnn layer refuses the shapes that would harm it, and is usable afterwards", async () => {
  for (const { layer, type, files, right, wrong } of LAYERS) {
    await using model = await open(files);
    const before = right.map((shapes) => outcomeOf(model, feedsOf(shapes)));
    for (const shapes of wrong)
      about(`${layer} on ${shapes.join(" ")}`, () =>
        assert.throws(
          () => model.runSync(feedsOf(shapes)),
          invalid(`${type} layer "it" would get [${shapes[0].join(", ")}]`),
        ),
      );
    for (const [at, shapes] of right.entries())
      about(layer, () => assertSame(outcomeOf(model, feedsOf(shapes)), before[at], 0));
  }
});

// Reading outside a blob, or mistaking its layout, makes the result depend on the packing or on the batch.
testWith(["ncnn"], "whatever shapes an ncnn layer is given, it computes soundly or is not run", async () => {
  const random = randomOf(SEED);
  for (const { layer, lines, files, right } of LAYERS) {
    await using model = await open(files);
    await using plain = await open(files, { ncnn: { packing: false } });
    // This last layer refuses anything, and so tells what shape the check takes its input to have.
    await using probed = await open([netOf(...lines, 'Reshape end 1 1 y0 end 6="//(1,0)"'), files[1]]);
    for (let turn = 0; turn < repeats(16); turn++) {
      const shapes = right[turn] ?? nearby(right[turn % right.length], random);
      const [first, second] = [feedsOf(shapes), feedsOf(shapes, 9)];
      about(`${layer} on ${shapes.join(" ")}`, () => {
        const got = outcomeOf(model, first);
        if (got instanceof Error) return assert.equal(got.code, "INVALID_ARGUMENT");
        const unpacked = outcomeOf(plain, first);
        // Only packing makes [c, 1, 1] a vector.
        if (!(unpacked instanceof Error && /^(Scale|Eltwise)/.test(layer))) assertSame(got, unpacked);
        assert.throws(() => probed.runSync(first), invalid(`"end" would get [${got[0].shape.join(", ")}]`));
        const both = outcomeOf(model, stacked(first, second));
        if (/Output|Proposal/.test(layer)) assert.match(both.message, /a batch of 1, since/);
        else assertSame(both, stacked(got, outcomeOf(model, second)));
      });
    }
  }
});

/** Where ONNX Runtime refuses, so must we. Where it answers, we give the same, unless ncnn could not. */
async function assertVerdicts(label, model, reference, sets) {
  const tally = { answered: 0, refused: 0 };
  await recorded("fatal", () => {
    for (const shapes of sets) {
      const [got, wanted] = [model, reference].map((each) => outcomeOf(each, feedsOf(shapes)));
      const isRefused = wanted instanceof Error || wanted.some(({ data }) => data.length === 0);
      about(`${label} on ${shapes.join(" ")}`, () => {
        if (isRefused) assert.equal(got.code, "INVALID_ARGUMENT");
        else assertSame(got, wanted);
      });
      tally[isRefused ? "refused" : "answered"]++;
    }
  });
  return tally;
}

const sameRanks = (shapes) => (others) => others.every((other, at) => other.length === shapes[at].length);

testWith(["ncnn"], "ncnn's layers refuse the shapes that ONNX Runtime's do, and no others", async () => {
  const random = randomOf(SEED + 2);
  for (const { layer, files, right, twin } of LAYERS.filter(({ twin }) => twin)) {
    await using model = await open(files);
    // Its optimised convolutions do not check their channels.
    await using reference = await open(twin(right[0][0].length), { onnx: { optimization: "none" } });
    const sets = Array.from({ length: repeats(30) }, () => nearby(right[0], random)).filter(sameRanks(right[0]));
    assert.ok((await assertVerdicts(layer, model, reference, [right[0], ...sets])).answered);
  }
});

testWith(["ncnn"], "so does a whole network, in batches too", async () => {
  const random = randomOf(SEED + 4);
  const near = (size, spread) => Math.max(1, size + Math.round((random() - 0.5) * spread));
  const sets = Array.from({ length: 150 }, () => {
    const batch = near(1, 3);
    return [
      [batch, near(3, 1.2), near(12, 7), near(12, 7)],
      [random() < 0.5 ? 1 : near(batch, 2), ...[8, 6, 6].map((size) => (random() < 0.2 ? 1 : near(size, 1.2)))],
    ];
  });
  await using model = await open(fixture("cases/ncnn-wrong-size/model.ncnn.param"));
  await using reference = await open(fixture("cases/ncnn-wrong-size/source.onnx"), { onnx: { optimization: "none" } });
  const { answered, refused } = await assertVerdicts("the classifier", model, reference, sets);
  assert.ok(answered > 3 && refused > 50, `${answered} and ${refused}`);
});

testWith(["ncnn"], "every ncnn layer is near its float32 answer in bfloat16", async () => {
  for (const { layer, files, right } of LAYERS.filter(({ type }) => !/Quantize|Output|Proposal/.test(type))) {
    await using exact = await open(files);
    await using rough = await open(files, { precision: "bfloat16" });
    const feeds = feedsOf(right[0]);
    about(layer, () => assertSame(outcomeOf(rough, feeds), outcomeOf(exact, feeds), 0.1));
  }
});

testWith(["ncnn"], "the error names the inputs, the layer and its shapes", async () => {
  await using model = await openBranches(ROWS.ncnn);
  assert.throws(
    () => model.runSync({ ...feedsFor(ROWS.ncnn), in0: waves([1, 3, 17, 13]) }),
    invalid(
      'The model cannot take "in0" as [1, 3, 17, 13] and "in1" as [1, 6, 7, 9]: its BinaryOp layer "add_0" would get ' +
        "[1, 6, 9, 7] and [1, 6, 7, 9], and needs shapes that are equal, or that broadcast",
    ),
  );
  assertAnswer(ROWS.ncnn, model, "probs", model.runSync(feedsFor(ROWS.ncnn)).out1);
});

testWith(
  ["ncnn"],
  "only the layers that the wanted outputs need are checked, however many shapes came before",
  async () => {
    const net = [
      netOf("Input x 0 1 x", "AbsVal any 1 1 x any", "InnerProduct four 1 1 x four 0=1 2=4"),
      weightsOf("+4"),
    ];
    await using model = await open(net);
    for (const length of [...Array(600).keys(), 2, 599].map((at) => at + 5)) {
      const feeds = [waves([1, length])];
      assert.deepEqual(model.runSync(feeds, { outputs: ["any"] }).any.shape, [1, length]);
      assert.throws(() => model.runSync(feeds), invalid("needs 4 values"));
    }
  },
);

testWith(["ncnn"], "a region that is an input is checked in every run", async () => {
  await using model = await open(netOf("Input x 0 1 x", "Input at 0 1 at", "Crop y 2 1 x at y 0=-233"));
  const crop = (start, length) =>
    model.runSync([Tensor.from([1, 2, 3, 4], [1, 4]), Tensor.from(Int32Array.of(start, 0, 0, length), [1, 4])]).y;
  assertTensor(crop(1, 2), [1, 2], [2, 3]);
  assert.throws(() => crop(3, 2), invalid("a part from 3 to 5"));
  assert.throws(() => crop(-1e6, 2), invalid("a part from -1000000"));
  assertTensor(crop(3, 1), [1, 1], [4]);
});

testWith(["ncnn"], "what follows a detector is checked in every run, and can be empty", async () => {
  const net = netOf(
    "Input x 0 1 x",
    "Yolov3DetectionOutput found 1 1 x found 0=1 1=1 2=0.5 -23304=2,1.0,1.0 -23305=1,0.0 -23306=1,8.0",
    "AbsVal sizes 1 1 found sizes",
    "Crop second 1 1 found second -23309=1,1 -23310=1,2 -23311=1,0",
  );
  await using model = await open(net, { ncnn: { outputs: ["found", "sizes", "second"] } });
  const scored = (...scores) => [Tensor.from([...Array(8).fill(0), ...scores, 9, 9], [1, 6, 1, 2])];
  assert.deepEqual(model.runSync(scored(9, 8)).second.shape, [1, 1, 6]);
  assert.throws(() => model.runSync(scored(9, -9)), invalid("would get [1, 1, 6]"));
  assert.throws(() => model.runSync(scored(-9, -9)), invalid("inputs that are not empty"));
  for (const [scores, shape] of [
    [scored(9, 8), [1, 2, 6]],
    [scored(-9, -9), [1, 0]],
  ]) {
    const { found, sizes } = model.runSync(scores, { outputs: ["found", "sizes"] });
    assert.deepEqual([found.shape, sizes.shape], [shape, shape]);
  }
});

testWith(["ncnn"], "expressions give the sizes that ncnn works out", async () => {
  const expressions = `+(0w,1) -(0w,neg(0h)) //(0w,2) //(0w,1.5) /(0w,2) max(0h,min(0w,4)) abs(-(0h,0w)) square(0h)
    +(sign(-2.5),+(0n,2)) ceil(sqrt(0w)) floor(*(0w,0.7)) round(/(0w,2)) trunc(exp(1)) pow(0h,2) fmod(0w,4) remainder(-1,0h)
    *(reciprocal(0h),10) *(rsqrt(4),0w) logaddexp(0w,0w) and(0w,5) or(0h,4) xor(0w,0h) lshift(0h,1) rshift(0w,1) +(0c,0d)`;
  const x = [waves([1, 3, 7])];
  for (const expression of expressions.split(/\s+/)) {
    await using sized = await open(netOf("Input x 0 1 x", `Interp y 1 1 x y 0=1 9="${expression}"`));
    await using probed = await open(netOf("Input x 0 1 x", `Reshape y 1 1 x y 6="${expression},100"`));
    const width = sized.runSync(x).y.shape[2];
    about(expression, () => assert.throws(() => probed.runSync(x), invalid(`needs ${width * 100} values`)));
  }
});

testWith(["ncnn"], "a model with a layer that values can crash gets a process of its own", async () => {
  const net = (layer) => netOf("Input x 0 1 x", "Input at 0 1 at", `${layer} y 2 1 x at y 0=1 1=1`);
  await using safe = await open(net("ROIPooling"));
  await using fragile = await open(net("ROIAlign"));
  assert.deepEqual(
    [safe, fragile].map(({ placement }) => placement.pid !== process.pid),
    [false, true],
  );
});
