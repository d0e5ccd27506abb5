import { allBackends } from "../api/backends/registry.ts";
import { adviceFor, describeRejection } from "../api/backends/runtime.ts";
import { exclusiveCandidates } from "../api/backends/search.ts";
import { surveyBackend } from "../api/backends/survey.ts";
import type { Command } from "./command.ts";

export const backends: Command = {
  summary: "List the backends: what is found, where, and why not",
  operands: [],
  flags: {},
  async run() {
    const surveys = allBackends().map((backend) => ({ backend, ...surveyBackend(backend) }));
    const lines = surveys.flatMap(({ backend, runtime, rejected }) => {
      const { name, title } = backend;
      if (!runtime) {
        const fix = `  ${adviceFor(backend, exclusiveCandidates(backend, undefined))}`;
        return [
          `${name}: ${title} is not found`,
          ...rejected.map((place) => `  tried ${describeRejection(place)}`),
          fix,
        ];
      }
      return [
        `${name}: ${title} ${runtime.version}`,
        `  library: ${runtime.library} (${runtime.origin})`,
        `  built for: ${runtime.devices.map((device) => device.name).join(", ")}`,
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
