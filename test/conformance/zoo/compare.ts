// Compares Tenon, with default options, with the vendor's own Python package, on two runs in a row of real models.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describeFailure, difference, runOf } from "./answers.ts";
import { sha256 } from "./list.ts";
import { vendorAnswers } from "./python.ts";
import { tenonAnswers } from "./tenon.ts";

const TOLERANCE = 1e-4;
const RUNS = [0, 1];

export const VERDICTS = {
  agrees: "agree with the vendor's package",
  refused: "are refused by both",
  unstable: "differ from run to run in the vendor's package itself",
  differs: "differ",
  absent: "could not be had",
};

/** Python gives a TFLite model's tensors their own names, and Tenon gives them their signature's. */
const goesByPlace = (backend) => backend === "tflite";

/** The feeds that the vendor's binding made up for a run, as Tenon takes them. */
export const feedsOf = (backend, { feeds }) =>
  feeds.map(({ names, ...feed }, at) => ({ key: goesByPlace(backend) ? at : names[0], ...feed }));

/** Says how a run differs from one that has outputs, if it does. */
export function runDifference(backend, run, { outputs }) {
  if (!run.outputs) return describeFailure(run);
  if (run.outputs.length !== outputs.length) return `${run.outputs.length} outputs, not ${outputs.length}`;
  for (const [at, wanted] of outputs.entries()) {
    const hasItsNames = ({ names }) => wanted.names.every((name) => names.includes(name));
    const problem = difference(
      goesByPlace(backend) ? run.outputs[at] : run.outputs.find(hasItsNames),
      wanted,
      TOLERANCE,
    );
    if (problem) return `output ${wanted.names} ${problem}`;
  }
}

function answerDifference(backend, answer, wanted) {
  for (const run of RUNS) {
    const problem = runDifference(backend, runOf(answer, run), wanted.runs[run]);
    if (problem) return `run ${run}: ${problem}`;
  }
}

/** Leaves only a type and a shape to compare for each output that is not the same in both of the vendor's answers. */
function withoutUnstableValues(answer, again) {
  const isUnstable = (at) =>
    RUNS.some((run) => difference(again.runs[run].outputs[at], answer.runs[run].outputs[at], TOLERANCE));
  const stable = (output, at) => (isUnstable(at) ? { ...output, data: "" } : output);
  return { runs: answer.runs.map(({ outputs }) => ({ outputs: outputs.map(stable) })) };
}

function judge(backend, job, ours, theirs) {
  if (ours.crashed) return { verdict: "differs", reason: describeFailure(ours) };
  const [our, their] = [ours, theirs].map((answer) => (answer.runs ?? [answer]).find((run) => !run.outputs));
  if (their) {
    const vendor = `the vendor's package: ${describeFailure(their).slice(0, 200)}`;
    if (!our) return { verdict: "differs", reason: `Tenon takes it, unlike ${vendor}` };
    return { verdict: "refused", reason: `${describeFailure(our)}; ${vendor}`, refusal: our.refused };
  }
  const reason = answerDifference(backend, ours, theirs);
  if (!reason) return { verdict: "agrees" };
  // The extra field only keeps this job's answer apart from the first.
  const [again] = vendorAnswers(backend, [{ ...job, attempt: 2 }]);
  const wobble = again.runs && answerDifference(backend, again, theirs);
  if (!wobble) return { verdict: "differs", reason };
  const rest = answerDifference(backend, ours, withoutUnstableValues(theirs, again));
  return rest ? { verdict: "differs", reason: rest } : { verdict: "unstable", reason: wobble };
}

/** Returns each entry with a `verdict` and its `reason`. Their files are under `folder`. */
export async function compareModels(backend, entries, folder) {
  const isThere = ({ file, sha256: listed }) =>
    existsSync(join(folder, file)) && (!listed || sha256(readFileSync(join(folder, file))) === listed);
  const present = entries.filter(({ parts }) => parts.every(isThere));
  const jobs = present.map(({ file, parts, shapes }) => ({
    files: [...new Set([file, ...parts.map((part) => part.file)])].map((name) => join(folder, name)),
    shapes,
    seeded: RUNS.length,
  }));
  const theirs = vendorAnswers(backend, jobs);
  const ours = await tenonAnswers(
    jobs.map(({ files }, at) => ({ files, runs: theirs[at].runs?.map((run) => feedsOf(backend, run)) ?? [] })),
  );
  return entries.map((entry) => {
    const at = present.indexOf(entry);
    return { entry, ...(at < 0 ? { verdict: "absent" } : judge(backend, jobs[at], ours[at], theirs[at])) };
  });
}
