// Turns the field names of the HiAI document and of graph.config into ours. Ours pass through, as does anything
// that is not understood, for the checks to refuse.
import { asList, isRecord, mapList } from "../../base/check.ts";
import { invalid, show, TenonError } from "../../base/error.ts";

/** By their name, in lower case with no underscores: ours, or null for a field that has no effect here. */
type Names = Readonly<Record<string, string | null>>;
type Fields = Record<string, unknown>;
type Convert = (value: unknown) => unknown;

const ATLAS_QUEUE_SIZE = 200;
const DEEPEST_NESTING = 32;

function renamed(value: Fields, names: Names): Fields {
  const fields: Fields = Object.create(null);
  for (const [key, field] of Object.entries(value)) {
    const folded = key.replaceAll("_", "").toLowerCase();
    const name = Object.hasOwn(names, folded) ? names[folded] : key;
    if (name === null || field === undefined) continue;
    const earlier = fields[name];
    if (earlier !== undefined && !(Array.isArray(earlier) && Array.isArray(field)))
      throw invalid(`${show(name)} is given twice, once as ${show(key)}`);
    if (earlier === undefined) fields[name] = Array.isArray(field) ? copyOf(field) : field;
    else for (const entry of copyOf(field as unknown[])) (earlier as unknown[]).push(entry);
  }
  return { ...fields };
}

/** `unset` lists the fields whose 0, "" or [] means, as in protobuf, that they were not given. */
function message(names: Names, inner: Record<string, Convert> = {}, unset: readonly string[] = []): Convert {
  return (value) => {
    if (!isRecord(value)) return value;
    const fields = renamed(value, names);
    for (const name of unset) {
      if (fields[name] === 0 || fields[name] === "" || (Array.isArray(fields[name]) && fields[name].length === 0))
        delete fields[name];
    }
    for (const [name, convert] of Object.entries(inner)) if (name in fields) fields[name] = convert(fields[name]);
    return fields;
  };
}

const copyOf = (list: readonly unknown[]): unknown[] => mapList(list, "A list in the config", (entry) => entry);

function each(convert: Convert): Convert {
  return (value) => (Array.isArray(value) ? copyOf(value).map(convert) : value);
}

/** The checks refuse whatever is deeper than this goes. */
function tree(names: Names, branches: string, depth = 0): Convert {
  return (value) =>
    depth > DEEPEST_NESTING ? value : each(message(names, { [branches]: tree(names, branches, depth + 1) }))(value);
}

const items = tree({ subitems: "subItems" }, "subItems");
const config = message({}, { items });
const tensors = each(
  message(
    { compatibletype: "compatibleTypes", paras: "parameters" },
    { parameters: tree({ desc: "description", subparas: "subParameters" }, "subParameters") },
  ),
);

function onlyKey(keys: unknown): unknown {
  if (!Array.isArray(keys)) return keys;
  if (new Set(keys).size > 1) throw new TenonError("UNSUPPORTED", "A model takes one sub_key, for its second file");
  if (Array.isArray(keys[0])) throw invalid("A model's sub_key must be a key, or a list of one; got a list of lists");
  return keys[0] || undefined;
}

/** The host's decoder would pass over whatever is not base64. */
function fromBase64(data: unknown): unknown {
  if (typeof data !== "string") return data;
  if (/^[\w+/-]{2}[\w+/-]*={0,2}$/.test(data.replace(/\s/g, ""))) return Buffer.from(data, "base64");
  throw invalid(`A model's data must be base64 when it is text, got ${show(data)}; a file goes in its path`);
}

const model = message(
  { subpath: "subPath", subkey: "subKey", devicetype: "device" },
  {
    inputs: tensors,
    outputs: tensors,
    items,
    subKey: onlyKey,
    data: fromBase64,
  },
  ["name", "path", "data", "key", "version", "size", "inputs", "outputs"],
);
const models: Convert = (value) =>
  Array.isArray(value)
    ? copyOf(value)
        .map(model)
        .map((entry, at) => (isRecord(entry) ? { name: at ? `model${at}` : "model", ...entry } : entry))
    : value;

const engine = message(
  {
    enginename: "name",
    soname: "soNames",
    internalsoname: "soNames",
    instancecnt: "instances",
    threadnum: "instances",
    threadpriority: "priority",
    queuesize: "queueSize",
    nextnodeid: "next",
    oper: "operations",
    aiconfig: "config",
    aimodel: "models",
    userinputcb: "userInputCallback",
    useroutputcb: "userOutputCallback",
    needverify: "needVerify",
    ignoredcheckaitensor: "ignoredTensors",
    waitinputdatamaxtime: null,
    isrepeattimeoutflag: null,
    holdmodelfileflag: null,
    oamconfig: null,
  },
  {
    config,
    models,
    inputs: tensors,
    outputs: tensors,
    operations: each(message({ modedesc: "models", modeldesc: "models" }, { config, models })),
  },
  ["instances", "queueSize"],
);

const connection = message({
  srcengineid: "from",
  srcportid: "fromPort",
  targetgraphid: "toGraph",
  targetengineid: "to",
  targetportid: "toPort",
  receivememorywithoutdvpp: null,
});

const graph = message(
  { graphid: "id", deviceid: "deviceId", connects: "connections" },
  { engines: each(engine), connections: each(connection) },
);

/** A GraphConfig, whose absent fields have protobuf's defaults and Atlas's. */
function atlasGraph(value: unknown): unknown {
  const fields = graph(value);
  if (!isRecord(fields)) return fields;
  const withDefaults = (defaults: Fields) => each((entry) => (isRecord(entry) ? { ...defaults, ...entry } : entry));
  const withinGraph = each((entry) => {
    if (!isRecord(entry)) return entry;
    const { toGraph, ...rest } = entry;
    if (!toGraph || toGraph === fields.id) return rest;
    throw new TenonError(
      "UNSUPPORTED",
      `Engine ${show(rest.from)} connects to graph ${show(toGraph)}; open each graph, and give one's results to the other`,
    );
  });
  return {
    ...fields,
    engines: withDefaults({ id: 0, side: "device", queueSize: ATLAS_QUEUE_SIZE })(fields.engines),
    connections: withinGraph(withDefaults({ from: 0, to: 0, fromPort: 0, toPort: 0 })(fields.connections ?? [])),
  };
}

/** A file holds `graphs`, or one graph, or only its engines. */
export function graphsIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return [graph({ engines: value })];
  if (!isRecord(value) || !("graphs" in value)) return [graph(value)];
  const { graphs, ...rest } = value;
  if (Object.keys(rest).length > 0)
    throw invalid(`A config that has graphs cannot have ${show(Object.keys(rest)[0])} beside them`);
  return copyOf(asList(graphs)).map(atlasGraph);
}
