// How `tenon install` gets MindSpore Lite.
import { path } from "../../../base/builtins.ts";
import { execute } from "../../../base/execute.ts";
import { packageFolder } from "../../../base/places.ts";
import type { Task } from "../../../base/task.ts";
import { commandFor, compilerFor } from "../../install/build-tools.ts";
import { wheelRecipe } from "../../install/pypi.ts";
import type { Job, Recipe } from "../../install/recipe.ts";
import { linkTo } from "../../install/wrappers.ts";

/** The package's headers must be in the install. `prefix` starts the name of each function. */
export function* buildBridge(job: Job, version: string, prefix = "MS"): Task<void> {
  job.announce("Building the bridge from MindSpore Lite's C interface");
  const source = path().join(packageFolder(), "shim", "backends", "mindspore", "bridge", "bridge.cc");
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

export const recipes: readonly Recipe[] = [
  wheelRecipe({
    name: "mindspore-lite",
    version: "2.0.0",
    licence: "Apache-2.0",
    python: "3.7",
    files: {
      "linux-x64": ["manylinux1_x86_64", "199cd0605cc985b88eddb273db9dfe9000a585ba10ca2292b6b36ebfff07b3ec"],
      "linux-arm64": ["manylinux2014_aarch64", "9006b56a0285833802b4880f34cbce5f94111ef5ca4071d5df5c61e8c2a3a6f7"],
    },
    keep: [
      /^mindspore_lite\/lib\/(lib(mindspore|mslite_converter|msplugin|dnnl|opencv|runtime_convert|lite-unified).*)$/,
      /^mindspore_lite\/(include\/(api|mindapi)\/.+)$/,
    ],
    tools: (target) => [compilerFor("C++", target)],
    finish: (job) => buildBridge(job, "2.0.0"),
  }),
];
