// Has Tenon answer jobs in a child process, so that a crash is put down to its job and the others still run.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { folderWith, runScript } from "../../support/process.ts";

/** Few enough to end well before `runScript` takes the process for hung. */
const JOBS_IN_A_PROCESS = 20;

async function answerTogether(jobs) {
  const folder = folderWith({ "jobs.json": JSON.stringify(jobs), stage: "starting" });
  const answers = [];
  while (answers.length < jobs.length) {
    const first = answers.length;
    const { code, stderr } = await runScript("test/conformance/zoo/tenon-child.ts", [folder, String(first)]);
    const next = () => join(folder, `${answers.length}.json`);
    while (existsSync(next())) answers.push(JSON.parse(readFileSync(next(), "utf8")));
    if (code === 0 && answers.length === jobs.length) break;
    if (answers.length === jobs.length) answers.pop();
    const [stage, earlier] = [readFileSync(join(folder, "stage"), "utf8"), answers.length - first];
    answers.push({
      crashed: `${code} (${stage}, after ${earlier} other models): ${stderr.split("=====")[0].slice(-400)}`,
    });
  }
  rmSync(folder, { recursive: true });
  return answers;
}

/** A job is `{ files, config?, runs }`, where a run is a list of feeds. Its runs share one interpreter. */
export async function tenonAnswers(jobs) {
  const answers = [];
  for (let at = 0; at < jobs.length; at += JOBS_IN_A_PROCESS)
    answers.push(...(await answerTogether(jobs.slice(at, at + JOBS_IN_A_PROCESS))));
  return answers;
}
