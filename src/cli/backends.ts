import { allBackends, backendNamed } from "../api/backends/registry.ts";
import { describeRejection } from "../api/backends/runtime.ts";
import { surveyBackend } from "../api/backends/survey.ts";
import { describeFinding, findingsOf, noteOn } from "./boards.ts";
import type { Command } from "./command.ts";

export const backends: Command = {
  summary: "List the backends: what is found, where, and why not",
  operands: ["[BACKEND]"],
  flags: {},
  async run([only]) {
    const surveys = (only === undefined ? allBackends() : [backendNamed(only)]).map((backend) => {
      const survey = surveyBackend(backend);
      return { backend, ...survey, note: noteOn(backend), findings: findingsOf(backend, survey.runtime) };
    });
    const lines = surveys.flatMap(({ backend: { name, title }, runtime, rejected, advice, note, findings }) => {
      const label = note ? ` (${note})` : "";
      const board = findings.map((finding) => `  ${describeFinding(finding)}`);
      if (!runtime) {
        return [
          `${name}: ${title} is not found${label}`,
          ...rejected.map((place) => `  tried ${describeRejection(place)}`),
          `  ${advice}`,
          ...board,
        ];
      }
      return [
        `${name}: ${title} ${runtime.version}${label}`,
        `  library: ${runtime.library} (${runtime.origin})`,
        `  devices: ${runtime.devices.map((device) => device.name).join(", ")}`,
        ...rejected
          .filter(({ problem }) => problem !== "not found")
          .map((place) => `  passed over ${describeRejection(place)}`),
        ...board,
      ];
    });
    const json = surveys.map(({ backend: { name, title }, runtime, rejected, note, findings }) => ({
      name,
      title,
      found: !!runtime,
      ...runtime,
      tried: rejected,
      ...(note && { note, findings }),
    }));
    return { text: lines.join("\n"), json };
  },
};
