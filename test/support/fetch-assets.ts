import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { hubFile } from "../../examples/support/hub.ts";
import { imagenetLabels, resnet18 } from "../../examples/support/resnet18.ts";
import { fetchPackage } from "../../src/api/backends/clients.ts";
import { install } from "../../src/api/backends/install.ts";
import { onnx } from "../../src/api/backends/onnx.ts";
import { runTaskSync } from "../../src/base/task.ts";
import { shim } from "../../src/ffi/shim.ts";
import { assetFolder, assets } from "./assets.ts";

const execute = (cwd, command, ...args) => execFileSync(command, args, { cwd, stdio: "pipe" });

function fill(name, make) {
  const partial = `${assetFolder(name)}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  make(partial);
  rmSync(assetFolder(name), { recursive: true, force: true });
  renameSync(partial, assetFolder(name));
}

const oldOnnx = (version) => () =>
  fill(`onnxruntime-${version}`, (folder) => runTaskSync(fetchPackage("onnxruntime-node", version, folder)));

const FETCHERS = {
  nodeCases: () =>
    fill("libonnx-testdata", (folder) => {
      execute(folder, "apt-get", "download", "libonnx-testdata");
      execute(folder, "dpkg", "--extract", readdirSync(folder)[0], ".");
    }),
  header: () =>
    fill("onnxruntime-cpp", (folder) => {
      const prefix = join(folder, "prefix");
      execute(
        folder,
        "micromamba",
        "create",
        "-y",
        "--no-deps",
        "-p",
        prefix,
        "-c",
        "conda-forge",
        "onnxruntime-cpp=1.24.2=*cpu*",
      );
      renameSync(join(prefix, "include"), join(folder, "include"));
      rmSync(prefix, { recursive: true });
    }),
  oldestOnnx: oldOnnx("1.17.0"),
  tooOldOnnx: oldOnnx("1.16.3"),
  resnet: resnet18,
  labels: imagenetLabels,
  async miniLm() {
    for (const file of ["tokenizer.json", "tokenizer_config.json", "onnx/model.onnx"])
      await hubFile("Xenova/all-MiniLM-L6-v2", file);
  },
};

/** The shim and ONNX Runtime are required. Anything else that cannot be had is reported, and left out. */
export async function fetchAssets() {
  shim();
  runTaskSync(install(onnx, console.log));
  for (const [name, fetcher] of Object.entries(FETCHERS)) {
    if (existsSync(assets[name])) continue;
    console.log(`Fetching the test asset ${name}…`);
    try {
      await fetcher();
    } catch (error) {
      console.log(`Tests that need ${name} will be skipped: ${error.message.trim()}`);
    }
  }
}
