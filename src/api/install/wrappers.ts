// Makes an ordinary library of an engine that its makers ship only for Python.
import { fs, path } from "../../base/builtins.ts";
import { execute } from "../../base/execute.ts";
import { packageFolder } from "../../base/places.ts";
import type { Task } from "../../base/task.ts";
import type { Job } from "./recipe.ts";
import { commandFor, compilerFor, READELF } from "./tools.ts";

/** Links `engine`, a path in the install, so that it and all that it needs are found wherever the install goes. */
function linkTo(job: Job, engine: string, output: string): string[] {
  const folders = [...new Set([path().dirname(engine), "libs"])].map((folder) => path().join("/", folder));
  return [
    ...["-shared", "-fPIC", "-o", path().join(job.folder, output)],
    ...["-L", path().join(job.folder, path().dirname(engine)), "-Wl,--no-as-needed", `-l:${path().basename(engine)}`],
    ...["-Wl,--disable-new-dtags", ...folders.map((folder) => `-Wl,-rpath,$ORIGIN${folder}`)],
  ];
}

/**
 * The engine is inside a Python extension, which only loads if Python's symbols exist. It never uses them unless
 * Python imports it, so the wrapper defines each as zeros. They stay out of the process's global scope.
 */
export function* wrapExtension(job: Job, extension: string, output: string): Task<void> {
  job.announce(`Wrapping ${path().basename(extension)} as ${output}`);
  const symbols = yield* execute(
    [...(yield* commandFor(READELF)), "--dyn-syms", "--wide", path().join(job.folder, extension)],
    job,
  );
  const names = new Set(Array.from(symbols.matchAll(/ UND (_?Py\w+)$/gm), (match) => match[1]));
  const source = path().join(job.scratch, "python.c");
  fs().writeFileSync(source, [...names].map((name) => `long ${name}[128];\n`).join(""));
  yield* execute([...(yield* commandFor(compilerFor("C", job))), source, ...linkTo(job, extension, output)], job);
}

/** The package's headers must be in the install. `prefix` starts the name of each function. */
export function* bridgeMindSpore(job: Job, version: string, prefix = "MS"): Task<void> {
  job.announce("Building the bridge from MindSpore Lite's C interface");
  const source = path().join(packageFolder(), "shim", "bridges", "mindspore.cc");
  const flags = [
    "-std=c++17",
    "-O2",
    "-fvisibility=hidden",
    "-D_GLIBCXX_USE_CXX11_ABI=0",
    `-DPREFIX=${prefix}`,
    `-DVERSION="${version}"`,
  ];
  const includes = ["-isystem", job.folder, "-isystem", path().join(job.folder, "include")];
  const linking = linkTo(job, "libmindspore-extendrt_python.so", "libmindspore-lite.so");
  yield* execute([...(yield* commandFor(compilerFor("C++", job))), ...flags, ...includes, source, ...linking], job);
}
