// Gets a Python package through the user's own pip or uv, so that their mirror, proxy and credentials apply.

import { fs, path } from "../../base/builtins.ts";
import { type ExecuteOptions, execute } from "../../base/execute.ts";
import { moveIntoPlace } from "../../base/scratch.ts";
import { writeToStderr } from "../../base/stderr.ts";
import type { Task } from "../../base/task.ts";
import { clientEnvironment, commandFor, PIP, PIP_OR_UV, processorOf, requireTools, type Tool } from "./build-tools.ts";
import { checkSha256, filesIn } from "./checksums.ts";
import type { Job, Package, Recipe, Target } from "./recipe.ts";

export interface Wheel extends Package {
  /** The Python that the wheel says it is for. None is needed. */
  readonly python: string;
  /** Each platform maps to its wheel's platform tag and SHA-256. */
  readonly files: Readonly<Record<string, readonly [tag: string, sha256: string]>>;
  /** What to keep. The pattern's group is the file's place in the install. Licences are always kept. */
  readonly keep: readonly RegExp[];
}

interface MainWheel extends Wheel, Pick<Recipe, "isForGpu"> {
  /** These go into the same install, each on the platforms that it has a file for. */
  readonly companions?: readonly Wheel[];
  /** Gives the programs that `finish` needs. */
  tools?(target: Target): Tool[];
  /** `unpacked` has what was not kept. */
  finish?(job: Job, unpacked: string): Task<void>;
}

const LICENCES = /^[^/]+\.dist-info\/(?:licenses\/)?((?:LICEN[CS]E|NOTICE)[^/]*)$/i;

const UV_SYSTEMS: Readonly<Record<string, string>> = { darwin: "apple-darwin", win32: "pc-windows-msvc" };

function optionsFor({ scratch, signal, showsProgress }: Job): ExecuteOptions {
  // Nothing goes into an environment, so the user's rules about those do not apply.
  const env = {
    ...clientEnvironment(scratch),
    PYTHONUNBUFFERED: "1",
    // Otherwise Python on Windows writes to a pipe in the system's code page, which lacks most scripts.
    PYTHONIOENCODING: "utf-8",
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
  const target = fs().mkdtempSync(path().join(job.scratch, "wheel"));
  const client = yield* commandFor(PIP_OR_UV);
  const system = UV_SYSTEMS[job.platform.split("-")[0]] ?? "manylinux_2_36";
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

/** Moves what is to be kept into the install, and returns the folder that has the rest. */
function* addWheel(wheel: Wheel, job: Job, licencesFolder = ""): Task<string> {
  const { dirname, join } = path();
  const unpacked = yield* unpackWheel(wheel, job);
  for (const file of filesIn(unpacked)) {
    const licence = LICENCES.exec(file)?.[1];
    const kept = wheel.keep.map((pattern) => pattern.exec(file)?.[1]).find(Boolean);
    const place = kept ?? (licence && join(licencesFolder, licence));
    if (!place) continue;
    fs().mkdirSync(dirname(join(job.folder, place)), { recursive: true });
    moveIntoPlace(join(unpacked, file), join(job.folder, place));
  }
  return unpacked;
}

export function wheelRecipe(wheel: MainWheel): Recipe {
  const { name, version, licence, files, isForGpu, companions = [] } = wheel;
  const companionsFor = ({ platform }: Target) => companions.filter((companion) => platform in companion.files);
  function* make(job: Job): Task<void> {
    const unpacked = yield* addWheel(wheel, job);
    for (const companion of companionsFor(job)) yield* addWheel(companion, job, `licenses/${companion.name}`);
    if (wheel.finish) yield* wheel.finish(job, unpacked);
  }
  return {
    name,
    version,
    licence,
    platforms: Object.keys(files),
    ...(isForGpu && { isForGpu, variant: () => "+gpu" }),
    companionsFor,
    checkTools: (target) => requireTools(PIP_OR_UV, ...(wheel.tools?.(target) ?? [])),
    make,
  };
}

/** Returns the archive's path. pip runs its setup.py to read its name, once it has checked the hash. */
export function* downloadSource(name: string, version: string, sha256: string, job: Job): Task<string> {
  const pip = yield* commandFor(PIP);
  const flags = ["--no-binary", name, "--dest", job.scratch, ...writeRequirement(job, name, version, sha256)];
  const options = optionsFor(job);
  // ncnn's setup.py takes its version from today's date, and the usual resolver refuses the mismatch. A pip that has
  // only the legacy one ignores this variable, but would refuse the flag.
  const env = { ...options.env, PIP_USE_DEPRECATED: "legacy-resolver" };
  yield* execute([...pip, "download", ...flags], { ...options, env });
  const archive = path().join(job.scratch, `${name}-${version}.tar.gz`);
  yield* checkSha256(archive, sha256);
  return archive;
}
