// Gets a Python package through the user's own pip or uv, so that their mirror, proxy and credentials apply.

import { fs, path } from "../../base/builtins.ts";
import { type ExecuteOptions, execute } from "../../base/execute.ts";
import { writeToStderr } from "../../base/stderr.ts";
import type { Task } from "../../base/task.ts";
import { clientEnvironment, commandFor, PIP, PIP_OR_UV, processorOf, requireTools, type Tool } from "./build-tools.ts";
import { checkSha256, filesIn } from "./checksums.ts";
import type { Job, Recipe, Target } from "./recipe.ts";

export interface Wheel {
  readonly name: string;
  readonly version: string;
  readonly licence: string;
  /** The Python that the wheel says it is for. None is needed. */
  readonly python: string;
  /** Each platform maps to its wheel's platform tag and SHA-256. */
  readonly files: Readonly<Record<string, readonly [tag: string, sha256: string]>>;
  /** What to keep. The pattern's group is the file's place in the install. Licences are always kept. */
  readonly keep: readonly RegExp[];
  /** Gives the programs that `finish` needs. */
  tools?(target: Target): Tool[];
  /** `unpacked` has what was not kept. */
  finish?(job: Job, unpacked: string): Task<void>;
}

const LICENCES = /^[^/]+\.dist-info\/(?:licenses\/)?((?:LICEN[CS]E|NOTICE)[^/]*)$/;

function optionsFor({ scratch, signal, showsProgress }: Job): ExecuteOptions {
  // Nothing goes into an environment, so the user's rules about those do not apply.
  const env = {
    ...clientEnvironment(scratch),
    PYTHONUNBUFFERED: "1",
    PIP_USER: "0",
    PIP_REQUIRE_VIRTUALENV: "0",
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
  };
  if (!showsProgress) return { env, signal };
  // The client fails if it cannot write its progress, so it is given only a terminal.
  return process.stderr.isTTY ? { env, signal, showsOutput: true } : { env, signal, onOutput: writeToStderr };
}

function writeRequirement({ scratch }: Job, name: string, version: string, sha256: string): string[] {
  const file = path().join(scratch, "requirements.txt");
  fs().writeFileSync(file, `${name}==${version} --hash=sha256:${sha256}\n`);
  return ["--no-deps", "--require-hashes", "-r", file];
}

/** Unpacking a wheel runs none of its code. The client checks the hash first. */
export function* unpackWheel({ name, version, python, files }: Omit<Wheel, "keep">, job: Job): Task<string> {
  const [tag, sha256] = files[job.platform];
  const target = path().join(job.scratch, "wheel");
  const client = yield* commandFor(PIP_OR_UV);
  const system = job.platform.startsWith("darwin") ? "apple-darwin" : "manylinux_2_36";
  const specific =
    client[0] === "uv"
      ? ["pip", "install", "--python-platform", `${processorOf(job.platform)}-${system}`, "--link-mode=copy"]
      : ["install", "--platform", tag, "--no-compile", "--ignore-requires-python"];
  const common = [
    "--python-version",
    python,
    "--only-binary=:all:",
    "--target",
    target,
    ...writeRequirement(job, name, version, sha256),
  ];
  yield* execute([...client, ...specific, ...common], optionsFor(job));
  return target;
}

export function wheelRecipe(wheel: Wheel): Recipe {
  function* make(job: Job): Task<void> {
    const unpacked = yield* unpackWheel(wheel, job);
    for (const file of filesIn(unpacked)) {
      const place = [...wheel.keep, LICENCES].map((pattern) => pattern.exec(file)?.[1]).find(Boolean);
      if (!place) continue;
      fs().mkdirSync(path().dirname(path().join(job.folder, place)), { recursive: true });
      fs().renameSync(path().join(unpacked, file), path().join(job.folder, place));
    }
    if (wheel.finish) yield* wheel.finish(job, unpacked);
  }
  const { name, version, licence, files } = wheel;
  return {
    name,
    version,
    licence,
    platforms: Object.keys(files),
    checkTools: (target) => requireTools(PIP_OR_UV, ...(wheel.tools?.(target) ?? [])),
    make,
  };
}

/** Returns the archive's path. pip runs its setup.py to read its name, once it has checked the hash. */
export function* downloadSource(name: string, version: string, sha256: string, job: Job): Task<string> {
  const pip = yield* commandFor(PIP);
  // ncnn's setup.py takes its version from today's date, and the usual resolver refuses the mismatch.
  const flags = ["--no-binary", name, "--use-deprecated=legacy-resolver", "--dest", job.scratch];
  yield* execute([...pip, "download", ...flags, ...writeRequirement(job, name, version, sha256)], optionsFor(job));
  const archive = path().join(job.scratch, `${name}-${version}.tar.gz`);
  yield* checkSha256(archive, sha256);
  return archive;
}
