import { hasPorts, type Vertex } from "./topology.ts";

/** Anything that Mermaid, Markdown or HTML could read as syntax becomes an entity. */
function escaped(text: string): string {
  return text.replace(/[^\p{L}\p{N} .-]/gu, (character) => `#${character.codePointAt(0)};`);
}

function boxOf({ name, engine: { side, instances = 1 }, inputs, outputs }: Vertex): string {
  const notes = [side, instances > 1 && `×${instances}`].filter(Boolean).join(" ");
  const label = `"${escaped(name)}${notes && `<br>${notes}`}"`;
  return inputs.length === 0 ? `([${label}])` : outputs.length === 0 ? `[[${label}]]` : `[${label}]`;
}

export function mermaidOf(vertices: readonly Vertex[]): string {
  const ids = new Map(vertices.map((vertex, at) => [vertex, `e${at}`]));
  const edges = vertices.flatMap(({ outputs }) =>
    outputs.map(({ from, to, fromPort, toPort }) => {
      const isPlain = !hasPorts(from.outputs, "fromPort") && !hasPorts(to.inputs, "toPort");
      return `${ids.get(from)} -->${isPlain ? "" : `|"${fromPort} → ${toPort}"|`} ${ids.get(to)}`;
    }),
  );
  return `${["flowchart LR", ...vertices.map((vertex) => ids.get(vertex) + boxOf(vertex)), ...edges].join("\n  ")}\n`;
}
