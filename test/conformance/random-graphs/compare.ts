// Compares a backend with ONNX Runtime on random graphs. Where they differ, the vendor's own binding is the arbiter.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { arrayOf, base64, describeFailure, difference, named, runOf, valuesOf } from "../zoo/answers.ts";
import { vendorAnswers } from "../zoo/python.ts";
import { tenonAnswers } from "../zoo/tenon.ts";
import { isKnown, least } from "./builder.ts";
import { generate, writeOnnx } from "./generate.ts";

const TOLERANCE = 1e-3;
/** How many graphs that agree are given to the vendor's binding too, to show that the arbiter itself works. */
const CONTROLS = 3;

/** From the best to the worst. A graph gets the worst of its runs'. */
export const VERDICTS = {
  agrees: "agree with ONNX Runtime",
  unconverted: "were refused by the converter",
  refused: "fail in the vendor's binding, and Tenon refuses them",
  inherited: "are wrong in the vendor's binding, and the same in Tenon",
  fault: "are Tenon's fault",
};

/** Gives each graph its `onnx` file and its `steps`: `{ feeds, outputs }`, where a wrong shape has no outputs. */
function withSteps(graphs, folder) {
  const saved = (graph, name, options) => {
    const file = join(folder, `${graph.seed}${name}.onnx`);
    writeFileSync(file, writeOnnx(graph, options));
    return file;
  };
  const jobs = graphs.flatMap((graph) => [
    { files: [saved(graph, "")], runs: graph.runs },
    { files: [saved(graph, "-loose", { isLoose: true })], runs: [graph.runs[0], ...graph.odd] },
  ]);
  const answers = vendorAnswers("onnx", jobs);
  return graphs.map((graph, at) => {
    const [sound, loose] = answers.slice(2 * at);
    const steps = graph.runs.map((feeds, run) => ({ feeds, ...runOf(sound, run) }));
    const broken = [...steps, runOf(loose, 0)].find(({ outputs }) => !outputs);
    if (broken) throw new Error(`Seed ${graph.seed} makes an unsound graph: ${describeFailure(broken)}`);
    const odd = graph.odd.map((feeds, run) => ({ feeds, ...loose.runs[run + 1] }));
    const wrong = odd.find(({ refused }) => refused);
    // A wrong shape comes before any run, or between two.
    if (wrong) steps.splice(Math.abs(graph.seed) % steps.length, 0, wrong);
    return { ...graph, onnx: jobs[2 * at].files[0], steps };
  });
}

const byName = (outputs, { name }) => named(outputs, name);

/** A run's outputs in the graph's order. */
const inOrder = ({ find = byName }, graph, { outputs }) => graph.outputs.map((value, at) => find(outputs, value, at));

/** How an output differs from ONNX Runtime's, beyond what the converter is known to change. */
function strays({ narrows = [], ignoresOnes }, got, wanted) {
  const bare = (tensor) =>
    tensor && ignoresOnes ? { ...tensor, shape: tensor.shape.filter((dim) => dim !== 1) } : tensor;
  const isNarrowed = narrows.includes(wanted.dtype) && got?.dtype === "int32";
  const narrowed = isNarrowed && { dtype: "int32", data: base64(arrayOf("int32", valuesOf(wanted))) };
  return difference(bare(got), bare({ ...wanted, ...narrowed }), TOLERANCE);
}

const matches = (target, graph, step, run) =>
  Boolean(run.outputs) && inOrder(target, graph, run).every((got, at) => !strays(target, got, step.outputs[at]));

/** Judges a sound run that does not match ONNX Runtime's. Returns a verdict and its reason. */
function arbitrate(target, graph, step, ours, theirs) {
  const vendor = theirs.outputs ? undefined : `the vendor's binding: ${describeFailure(theirs).slice(0, 300)}`;
  if (!ours.outputs) {
    if (matches(target, graph, step, theirs))
      return ["fault", `${describeFailure(ours)}; the vendor's binding is right`];
    return ["refused", `${describeFailure(ours).slice(0, 300)}; ${vendor ?? "the vendor's binding is wrong"}`];
  }
  const vendors = theirs.outputs && inOrder(target, graph, theirs);
  const findings = inOrder(target, graph, ours).flatMap((got, at) => {
    const problem = strays(target, got, step.outputs[at]);
    if (!problem) return [];
    const reason = `output ${at} (${graph.outputs[at].name}) ${problem}`;
    if (vendor) return [["fault", `${reason}; ${vendor}`]];
    if (!difference(got, vendors[at], TOLERANCE)) return [["inherited", reason]];
    return [
      ["fault", `${reason}; in the vendor's binding it ${strays(target, vendors[at], step.outputs[at]) ?? "is right"}`],
    ];
  });
  return worstOf(findings);
}

const rank = ([verdict]) => Object.keys(VERDICTS).indexOf(verdict);
const worstOf = (findings) => findings.reduce((worst, next) => (rank(next) > rank(worst) ? next : worst), ["agrees"]);

/** ONNX Runtime refuses an image that is smaller than a kernel. An empty result is as right, and misleads no one. */
const hasNoWindows = (target, graph, run) =>
  graph.nodes.some(({ attributes }) => attributes.kernel_shape) &&
  inOrder(target, graph, run).some(
    (got, at) => got?.shape.includes(0) && graph.outputs[at].shape.every((dim) => isKnown(dim) && least(dim) > 0),
  );

/** A vendor may drop a node whose values only `Shape` reads, and with it the node's refusal of a wrong shape. */
function isRefusedByUnreadNode({ nodes, outputs }, step) {
  const read = new Set(outputs.map(({ name }) => name));
  for (const node of nodes.toReversed()) {
    const isRead = node.outputs.some(({ name }) => read.has(name));
    if (!isRead && describeFailure(step).includes(`running ${node.op} node`)) return true;
    if (isRead && node.op !== "Shape") for (const { name } of node.inputs) read.add(name);
  }
  return false;
}

function judge(target, { graph, runs, ours, theirs }) {
  if (ours.crashed) return ["fault", describeFailure(ours)];
  // A converter can make another graph, for which other shapes are the wrong ones.
  const isSameGraph = graph.steps.some((step, at) => step.outputs && matches(target, graph, step, runOf(ours, at)));
  const findings = graph.steps.map((step, at) => {
    const run = runOf(ours, at);
    const label = `run ${at} on ${runs[at].map(({ shape }) => `[${shape}]`).join(" ")}`;
    if (!step.outputs)
      return !run.outputs || !isSameGraph || hasNoWindows(target, graph, run) || isRefusedByUnreadNode(graph, step)
        ? ["agrees"]
        : ["fault", `${label}: a wrong shape was given an answer`];
    if (matches(target, graph, step, run)) return ["agrees"];
    const [verdict, reason] = arbitrate(target, graph, step, run, theirs[at]);
    return [verdict, `${ours.runs ? label : "loading"}: ${reason}`];
  });
  return worstOf(findings);
}

/** Adds the vendor's answers to the trials that need them. Each run gets a new instance, to see it at its best. */
function consultVendor(target, trials) {
  const agrees = ({ graph, ours }) =>
    graph.steps.every((step, at) => !step.outputs || matches(target, graph, step, runOf(ours, at)));
  const controls = trials.filter(agrees).slice(0, CONTROLS);
  const asked = [...controls, ...trials.filter((trial) => !trial.ours.crashed && !agrees(trial))];
  const jobs = asked.flatMap(({ graph, files, runs }) =>
    runs.filter((_, at) => graph.steps[at].outputs).map((feeds) => ({ files, runs: [feeds] })),
  );
  const answers = vendorAnswers(target.backend, jobs);
  for (const trial of asked) trial.theirs = trial.graph.steps.map((step) => step.outputs && runOf(answers.shift(), 0));
  const confirms = ({ graph, theirs }) =>
    graph.steps.every((step, at) => !step.outputs || matches(target, graph, step, theirs[at]));
  if (controls.length === CONTROLS && !controls.some(confirms))
    throw new Error(`The vendor's binding is wrong on graphs that Tenon runs: ${JSON.stringify(controls[0].theirs)}`);
}

/** Returns `{ graph, verdict, reason, files, runs }` for each seed. `folder` takes the graphs' files. */
export async function compareSeeds(target, seeds, folder) {
  const graphs = withSteps(
    seeds.map((seed) => generate(seed, target.limits)),
    folder,
  );
  const all = target.convert(graphs).map(({ files, adapt = (feed) => feed, ...failure }, at) => {
    const graph = graphs[at];
    return { graph, files, failure, runs: files && graph.steps.map(({ feeds }) => feeds.map(adapt)) };
  });
  const trials = all.filter(({ files }) => files);
  const answers = await tenonAnswers(
    trials.map(({ files, runs }) => ({ files, runs, config: { backend: target.backend } })),
  );
  for (const [at, trial] of trials.entries()) trial.ours = answers[at];
  consultVendor(target, trials);
  return all.map((trial) => {
    const [verdict, reason] = trial.files
      ? judge(target, trial)
      : ["unconverted", describeFailure(trial.failure).slice(-200)];
    return { ...trial, verdict, reason };
  });
}

export const summarise = (results) =>
  Object.entries(VERDICTS)
    .map(([verdict, words]) => `${results.filter((result) => result.verdict === verdict).length} ${words}`)
    .join("; ");
