// The public exports, wrapped so as to note which of them, and which of their members, are ever used.
import * as graph from "../../../src/graph.ts";
import * as tenon from "../../../src/mod.ts";
import * as onnxruntime from "../../../src/onnxruntime.ts";
import * as text from "../../../src/text.ts";
import * as vision from "../../../src/vision.ts";

const NOT_MEMBERS = ["constructor", "prototype", "length", "name"];
const unused = new Set();
const watched = new Set([Object.prototype, Function.prototype, Error, Error.prototype, null]);

function noting(name, action) {
  unused.add(name);
  return function (...args) {
    unused.delete(name);
    return action.apply(this, args);
  };
}

/** Its methods and accessors, inherited ones too. */
function watchMembers(name, object) {
  if (watched.has(object)) return;
  watched.add(object);
  for (const key of Reflect.ownKeys(object)) {
    const member = Object.getOwnPropertyDescriptor(object, key);
    if (NOT_MEMBERS.includes(key) && !member.get) continue;
    for (const part of ["value", "get", "set"]) {
      const label = `${name}.${key.description ?? key}${part === "set" ? "=" : ""}`;
      if (typeof member[part] === "function") member[part] = noting(label, member[part]);
    }
    Object.defineProperty(object, key, member);
  }
  watchMembers(name, Object.getPrototypeOf(object));
}

function watchExports(entry, exports) {
  const seen = {};
  for (const [key, value] of Object.entries(exports)) {
    const name = `${entry}:${key}`;
    const isClass = typeof value === "function" && /^class\b/.test(value.toString());
    if (isClass) watchMembers(name, value.prototype);
    if (isClass || (typeof value === "object" && key !== "default")) watchMembers(name, value);
    Object.defineProperty(seen, key, { get: noting(name, () => value) });
  }
  return seen;
}

// Their classes are exported only as types. They are made first, so that making them does not count as a use.
const factoryTensors = graph.tensors.list().map(({ type }) => graph.tensors.create(type));

export const api = {
  tenon: watchExports("tenon", tenon),
  graph: watchExports("tenon/graph", graph),
  vision: watchExports("tenon/vision", vision),
  text: watchExports("tenon/text", text),
  ort: watchExports("tenon/onnxruntime", onnxruntime),
};

for (const tensor of factoryTensors)
  watchMembers(`tenon/graph:${tensor.description.type}`, Object.getPrototypeOf(tensor));

export const unusedNames = () => [...unused].sort();
