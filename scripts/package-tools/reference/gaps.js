// What the doc comments must say, and do not.
import { ReflectionKind as Kind } from "typedoc";
import { referencesIn, supporting, targetOf } from "./model.js";

/** The main calls are every exported function, and these methods. */
const MAIN_METHODS = {
  tenon: {
    Aipp: ["constructor", "apply"],
    Interpreter: ["open", "connect", "tune", "run", "invoke"],
    Model: ["constructor"],
    ModelManager: ["open", "process"],
    Tensor: ["alloc", "from", "wrap", "reshape", "slice"],
  },
  "tenon/vision": { Classifier: ["open", "classify"], Detector: ["open", "detect"] },
  "tenon/graph": { EngineGraph: ["open", "process", "stream"] },
  "tenon/onnxruntime": { InferenceSession: ["create", "run"] },
};

const NEVER_THROW = ["listOperations"];

const commentsOf = (reflection) =>
  [reflection, ...(reflection.signatures ?? [])].flatMap(({ comment }) => comment ?? []);
const tagsOf = (reflection, tag) => commentsOf(reflection).flatMap((comment) => comment.getTags(tag));

/** A class and its methods can share examples. One counts for a method if it calls that method. */
function hasExample(call) {
  if (tagsOf(call, "@example").length > 0) return true;
  const owner = call.kindOf(Kind.Class) ? call : call.parent;
  if (!owner.kindOf(Kind.Class)) return false;
  const use =
    call === owner ? /./ : new RegExp(call.kindOf(Kind.Constructor) ? `new ${owner.name}\\(` : `\\.${call.name}[(<]`);
  const examples = [owner, ...owner.children].flatMap((each) => tagsOf(each, "@example"));
  return examples.some(({ content }) => content.some(({ text }) => use.test(text)));
}

function* gapsOfCall(call, name) {
  const at = `${call.sources[0].fileName}: ${name}`;
  const throwers = call.kindOf(Kind.Constructor) ? [call, call.parent] : [call];
  if (!hasExample(call)) yield `${at} has no @example`;
  if (call.kindOf(Kind.Class) || NEVER_THROW.includes(name)) return;
  if (!throwers.some((each) => tagsOf(each, "@throws").length > 0)) yield `${at} has no @throws`;
}

function* gapsOfPage(page, shown) {
  if (!page.comment) yield `${page.name} has no @module comment`;
  for (const child of page.children.filter((each) => !each.isReference())) {
    if (child.kindOf(Kind.Class | Kind.Function) && !supporting.has(child)) yield* gapsOfCall(child, child.name);
    for (const { name, reflection, package: from, refersToTypeParameter } of referencesIn(child))
      if (from === "tenon" && !refersToTypeParameter && !shown.has(targetOf(reflection)))
        yield `${child.name} names ${name}, which the reference lacks`;
  }
  for (const [owner, names] of Object.entries(MAIN_METHODS[page.name] ?? {}))
    for (const name of names) {
      const call = page.children.find((child) => child.name === owner)?.children?.find((child) => child.name === name);
      yield* call ? gapsOfCall(call, `${owner}.${name}`) : [`${owner}.${name} is listed as a main call, and is gone`];
    }
}

export function gapsIn({ children: pages }) {
  const shown = new Set(pages.flatMap((page) => page.children));
  return pages.flatMap((page) => [...gapsOfPage(page, shown)]);
}
