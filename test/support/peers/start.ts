// NVIDIA's Triton and KServe's server, from their makers' packages, on loopback.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assets } from "../assets.ts";
import { folderWith } from "../process.ts";
import { freePort, startPeer } from "../servers.ts";

/** `configs` are the texts of config.pbtxt by name. Each model has versions 1 and 2, and by default serves the last. */
export async function startTriton(configs) {
  const port = await freePort();
  const model = readFileSync(join(import.meta.dirname, "triton_model.py"));
  const files = Object.entries(configs).flatMap(([name, config]) => [
    [`${name}/config.pbtxt`, `backend: "python" instance_group { kind: KIND_CPU } ${config}`],
    [`${name}/1/model.py`, model],
    [`${name}/2/model.py`, model],
  ]);
  const server = join(assets.triton, "pytriton/tritonserver");
  const regions = `tenon-triton-${port}-`;
  const command = [
    join(server, "bin/tritonserver"),
    `--model-repository=${folderWith(Object.fromEntries(files))}`,
    `--backend-directory=${join(server, "backends")}`,
    "--disable-auto-complete-config",
    `--backend-config=python,shm-region-prefix-name=${regions}`,
    // The usual 64 MiB of shared memory, which is all that a container has, must do for every model.
    "--backend-config=python,shm-default-byte-size=1048576",
    ...["--http-address=127.0.0.1", `--http-port=${port}`, "--allow-grpc=false", "--allow-metrics=false"],
  ];
  // The backend embeds Python, and must find the library and the modules of the one that installed NumPy.
  const home = execFileSync("python3", ["-c", "import sys; print(sys.base_prefix)"], { encoding: "utf8" }).trim();
  const env = { PYTHONHOME: home, LD_LIBRARY_PATH: join(home, "lib"), NUMPY_FOLDER: assets.triton };
  // After SIGTERM it would wait 30 seconds for the host to close its idle connections.
  const peer = await startPeer(command, `http://127.0.0.1:${port}/v2/health/ready`, { env, signal: "SIGKILL" });
  return {
    url: peer.url,
    async [Symbol.asyncDispose]() {
      await peer[Symbol.asyncDispose]();
      for (const name of readdirSync("/dev/shm")) if (name.startsWith(regions)) rmSync(join("/dev/shm", name));
    },
  };
}

/** `models` are `{ inputs, outputs }` by name. */
export async function startKserve(models) {
  const port = await freePort();
  // With -S, it finds no package that is not pinned.
  const command = ["python3", "-S", join(import.meta.dirname, "kserve_server.py"), JSON.stringify(models)];
  const env = { PYTHONPATH: assets.kserve, OTEL_SDK_DISABLED: "true" };
  return startPeer([...command, `--http_port=${port}`], `http://127.0.0.1:${port}/v2/health/ready`, { env });
}
