// Makes an ordinary library of an engine that its makers ship only for Python.

import { crypto, fs, path } from "../../base/builtins.ts";
import { messageOf, TenonError } from "../../base/error.ts";
import { type ExecuteOptions, execute } from "../../base/execute.ts";
import { stampOf } from "../../base/file-stamp.ts";
import { cacheFolder, platformName } from "../../base/places.ts";
import { makeScratch, removeScratch } from "../../base/scratch.ts";
import type { Task } from "../../base/task.ts";
import { commandFor, compilerFor, READELF, type Tool } from "./build-tools.ts";
import type { Job, Target } from "./recipe.ts";

/** Links `engine`, a path in the install, so that it and all that it needs are found wherever the install goes. */
export function linkTo(job: Job, engine: string, output: string): string[] {
  const folders = [...new Set([path().dirname(engine), "libs"])].map((folder) => path().join("/", folder));
  return [
    ...["-shared", "-fPIC", "-o", path().join(job.folder, output)],
    ...["-L", path().join(job.folder, path().dirname(engine)), "-Wl,--no-as-needed", `-l:${path().basename(engine)}`],
    ...["-Wl,--disable-new-dtags", ...folders.map((folder) => `-Wl,-rpath,$ORIGIN${folder}`)],
  ];
}

/**
 * A Python extension only loads if Python's symbols exist. It never uses them unless Python imports it, so a wrapper
 * defines each as zeros. They stay out of the process's global scope.
 */
function* compileWrapper(
  job: Target & ExecuteOptions & { scratch: string },
  extension: string,
  linking: string[],
): Task<void> {
  const symbols = yield* execute([...(yield* commandFor(READELF)), "--dyn-syms", "--wide", extension], job);
  const names = new Set(Array.from(symbols.matchAll(/ UND (_?Py\w+)$/gm), (match) => match[1]));
  const source = path().join(job.scratch, "python.c");
  fs().writeFileSync(source, [...names].map((name) => `long ${name}[128];\n`).join(""));
  yield* execute([...(yield* commandFor(compilerFor("C", job))), source, ...linking], job);
}

export function wrappingTools(target: Target): Tool[] {
  return [compilerFor("C", target), READELF];
}

/** Makes a library of an engine that is inside a Python extension in the install. */
export function* wrapExtension(job: Job, extension: string, output: string): Task<void> {
  job.announce(`Wrapping ${path().basename(extension)} as ${output}`);
  yield* compileWrapper(job, path().join(job.folder, extension), linkTo(job, extension, output));
}

/** Returns a library that this process can load in place of a user's: itself, unless it is a Python extension. */
export function* loadableFormOf(library: string): Task<string> {
  if (!/\.(cpython-[^/]+|abi3)\.so$/.test(library) || !fs().existsSync(library)) return library;
  const hash = crypto()
    .createHash("sha256")
    .update(`${library}\0${stampOf(library)}`)
    .digest("hex");
  const wrapper = path().join(cacheFolder(), "wrappers", `${hash.slice(0, 16)}.so`);
  if (fs().existsSync(wrapper)) return wrapper;
  let scratch: string | undefined;
  try {
    scratch = makeScratch(path().dirname(wrapper));
    const [built, folder] = [path().join(scratch, "wrapper.so"), path().dirname(library)];
    const linking = [
      "-shared",
      "-fPIC",
      "-o",
      built,
      "-Wl,--no-as-needed",
      library,
      "-Xlinker",
      "-rpath",
      "-Xlinker",
      folder,
    ];
    yield* compileWrapper({ platform: platformName(), isForHere: true, gpu: false, scratch }, library, linking);
    fs().renameSync(built, wrapper);
    return wrapper;
  } catch (cause) {
    throw new TenonError("INSTALL_FAILED", `Cannot wrap the Python extension ${library}: ${messageOf(cause)}`, {
      cause,
    });
  } finally {
    if (scratch) removeScratch(scratch);
  }
}
