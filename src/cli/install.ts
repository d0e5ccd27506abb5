import { BACKEND_NAMES, type BackendName } from "../api/backends/descriptor.ts";
import { install as installBackend } from "../api/backends/install.ts";
import { allBackends, backendNamed } from "../api/backends/registry.ts";
import { runTask } from "../base/task.ts";
import { type Command, UsageError } from "./command.ts";

export const install: Command = {
  summary: "Fetch a backend's library from its makers' package into the cache",
  operands: ["BACKEND"],
  flags: {},
  async run([name]) {
    if (!BACKEND_NAMES.includes(name as BackendName)) {
      throw new UsageError(
        `"${name}" is not a backend; choose from ${allBackends()
          .map((backend) => backend.name)
          .join(", ")}`,
      );
    }
    const backend = backendNamed(name);
    const { library, fetched } = await runTask(installBackend(backend, (message) => console.error(message)));
    const version = backend.package?.version;
    return {
      text: `${backend.title} ${version} is ${fetched ? "now" : "already"} installed: ${library}`,
      json: { backend: name, version, licence: backend.package?.licence, library, fetched },
    };
  },
};
