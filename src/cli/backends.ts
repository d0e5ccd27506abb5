import { allBackends, backendNamed } from "../api/backends/registry.ts";
import { describeRejection } from "../api/backends/runtime.ts";
import { surveyBackend } from "../api/backends/survey.ts";
import type { Command } from "./command.ts";

export const backends: Command = {
  summary: "List the backends: what is found, where, and why not",
  operands: ["[BACKEND]"],
  flags: {},
  async run([only]) {
    const surveys = (only === undefined ? allBackends() : [backendNamed(only)]).map((backend) => ({
      backend,
      ...surveyBackend(backend),
    }));
    const lines = surveys.flatMap(({ backend: { name, title }, runtime, rejected, advice }) => {
      if (!runtime) {
        return [
          `${name}: ${title} is not found`,
          ...rejected.map((place) => `  tried ${describeRejection(place)}`),
          `  ${advice}`,
        ];
      }
      return [
        `${name}: ${title} ${runtime.version}`,
        `  library: ${runtime.library} (${runtime.origin})`,
        `  devices: ${runtime.devices.map((device) => device.name).join(", ")}`,
        ...rejected
          .filter(({ problem }) => problem !== "not found")
          .map((place) => `  passed over ${describeRejection(place)}`),
      ];
    });
    const json = surveys.map(({ backend: { name, title }, runtime, rejected }) => ({
      name,
      title,
      found: !!runtime,
      ...runtime,
      tried: rejected,
    }));
    return { text: lines.join("\n"), json };
  },
};
