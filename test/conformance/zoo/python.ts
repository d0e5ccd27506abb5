// Has a vendor's Python package do jobs, and keeps each result, so that it is worked out once on a machine.
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { cpus, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { assetFolder, assets } from "../../support/assets.ts";
import { sha256 } from "./list.ts";

/** By backend, the asset that has its vendor's package. */
export const PACKAGES = {
  onnx: "pythonOnnx",
  tflite: "pythonLiteRt",
  ncnn: "pythonNcnn",
  mnn: "pythonMnn",
  openvino: "pythonOpenVino",
  paddle: "pythonPaddle",
  "paddle-lite": "pythonPaddleLite",
  mindspore: "pythonMindSpore",
};

/** Results for other seeds than the usual would never be read again, so those go where `npm test` removes them. */
const STORE = process.env.TENON_TEST_SEED ? mkdtempSync(join(tmpdir(), "tenon-")) : assetFolder("python-results");

/** Vendors choose their kernels by what the processor has, and a virtual one's name does not say. */
function processor() {
  const details = existsSync("/proc/cpuinfo") ? readFileSync("/proc/cpuinfo", "utf8") : "";
  return [cpus()[0]?.model, cpus().length, /^(flags|Features).*/m.exec(details)?.[0]];
}

const packageFolder = (backend) => assets[PACKAGES[backend]].replace(/\/ai_edge_litert$/, "");

function runPython(backend, script, args) {
  const folder = packageFolder(backend);
  const own = join(folder, "prefix/bin/python");
  const env = {
    ...process.env,
    PYTHONPATH: `${folder}:${import.meta.dirname}`,
    PYTHONPYCACHEPREFIX: assetFolder("python-bytecode"),
    ...(existsSync(own) && { PYTHONDONTWRITEBYTECODE: "1", LD_LIBRARY_PATH: join(folder, "paddlelite/libs") }),
    ORT_DISABLE_TELEMETRY: "1",
  };
  execFileSync(existsSync(own) ? own : "python3", [script, ...args], { env, stdio: "pipe" });
}

/**
 * Returns each job's result, with the `folder` that it worked in. `script` calls `serve` of jobs.py. A result is
 * kept under a hash of the job, the content of its `files`, the scripts, the versions of the packages and the processor.
 */
export function askPython(backend, script, jobs) {
  const beside = readdirSync(dirname(script)).filter((name) => name.endsWith(".py"));
  const sources = [join(import.meta.dirname, "jobs.py"), ...beside.sort().map((name) => join(dirname(script), name))];
  const scripts = sources.map((source) => sha256(readFileSync(source)));
  const versions = readdirSync(packageFolder(backend)).filter((name) => name.endsWith(".dist-info"));
  const setting = [backend, scripts, versions.sort(), processor()];
  const folders = jobs.map(({ files, ...rest }) =>
    join(STORE, sha256(JSON.stringify([setting, rest, files.map((file) => sha256(readFileSync(file)))]))),
  );
  const missing = [...new Map(folders.map((folder, at) => [folder, jobs[at]]))].filter(([place]) => !existsSync(place));
  if (missing.length > 0) {
    mkdirSync(STORE, { recursive: true });
    const scratch = mkdtempSync(join(STORE, "partial-"));
    try {
      const listing = missing.map(([, job], at) => [join(scratch, String(at)), job]);
      for (const [folder] of listing) mkdirSync(folder);
      writeFileSync(join(scratch, "jobs.json"), JSON.stringify(Object.fromEntries(listing)));
      runPython(backend, script, [backend, join(scratch, "jobs.json")]);
      for (const [at, [folder]] of missing.entries()) publish(listing[at][0], folder);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
  return folders.map((folder) => ({ ...JSON.parse(readFileSync(join(folder, "result.json"), "utf8")), folder }));
}

/** Another host's runner may have got there first. */
function publish(from, to) {
  try {
    renameSync(from, to);
  } catch (error) {
    if (!existsSync(to)) throw error;
  }
}

/** What the vendor's own binding makes of each job. vendors.py describes those. */
export function vendorAnswers(backend, jobs) {
  const answers = askPython(backend, join(import.meta.dirname, "vendors.py"), jobs);
  const at = answers.findIndex(({ refused }) => refused?.code === "MissingFeed");
  if (at >= 0) throw new Error(`No feed is named ${answers[at].refused.message}, an input of ${jobs[at].files[0]}`);
  return answers;
}
