// Reads a graph in any of its forms.

import { parseConfigJson } from "../../base/config-json.ts";
import { invalid, show, TenonError } from "../../base/error.ts";
import { decodeText } from "../../base/text.ts";
import { asBytes } from "../tensor/arrays.ts";
import { graphsIn } from "./config-names.ts";
import { readConfigText } from "./config-text.ts";
import { checkGraphDescription, type GraphDescription } from "./description.ts";

const LONGEST_CONFIG = 1 << 20;

function parseText(source: string | Uint8Array): unknown {
  if (source.length > LONGEST_CONFIG)
    throw new TenonError("LIMIT_EXCEEDED", `A config can be ${LONGEST_CONFIG} bytes at most, got ${source.length}`);
  const text = typeof source === "string" ? source.replace(/^\ufeff/, "") : decodeText(source);
  if (/^[^\s{]{1,4096}\.(config|json|prototxt)$/.test(text))
    throw invalid(`A graph is read from a config's text or bytes, not from its path; read ${show(text)} first`);
  return /^\s*[{[]/.test(text) ? parseConfigJson(text, "The config") : readConfigText(text);
}

export function readGraphs(source: unknown): GraphDescription[] {
  const text = typeof source === "string" ? source : asBytes(source);
  const graphs = graphsIn(text === undefined ? source : parseText(text));
  if (graphs.length === 0) throw invalid("The config's list of graphs is empty");
  return graphs.map(checkGraphDescription);
}

export function readGraph(source: unknown): GraphDescription {
  const all = readGraphs(source);
  if (all.length === 1) return all[0];
  throw invalid(`The config has ${all.length} graphs; EngineGraph.parseAll gives them all`);
}
