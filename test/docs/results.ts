// Results that an example states in a comment, as in `sum(1, 2); // 3` or `console.log(a, b); // [1, …], "two"`.
import assert from "node:assert/strict";
import { inspect } from "node:util";

const STATEMENT =
  /^( *)((?:const|let) (\w+) = .*|(?!(?:const|let|import|return|(?:await )?using)\b)[\w([].*); \/\/ (.+)$/gm;
const REST = Symbol("…");

/** Undefined if the comment is not a list of literals. */
function valuesIn(comment) {
  if (!/^([-\d[{"]|true$|false$)/.test(comment)) return undefined;
  try {
    return new Function("REST", `return [${comment.replace(/…(?=\s*])/g, "REST")}]`)(REST);
  } catch {
    return undefined;
  }
}

/** A fraction is right to its last digit, and a list may end in `…`. */
function matches(got, stated) {
  if (typeof stated === "number" && !Number.isInteger(stated))
    return typeof got === "number" && Number(got.toFixed(String(stated).split(".")[1]?.length)) === stated;
  if (typeof stated !== "object" || stated === null) return got === stated;
  if (typeof got !== "object" || got === null) return false;
  const isList = Array.isArray(stated);
  const isCut = isList && stated.at(-1) === REST;
  const hasSize =
    isCut || (isList ? got.length === stated.length : Object.keys(got).length === Object.keys(stated).length);
  return hasSize && Object.entries(stated).every(([key, value]) => value === REST || matches(got[key], value));
}

export function assertStated(comment, ...got) {
  assert.ok(matches(got, valuesIn(comment)), `The comment says ${comment}, but it is ${inspect(got, { depth: 4 })}`);
}

/** Makes each such statement a call of `assertion`, which is the code for `assertStated`. */
export function withAssertions(code, assertion) {
  return code.replace(STATEMENT, (line, indent, statement, variable, comment) => {
    if (!valuesIn(comment)) return line;
    const call = (values) => `${assertion}(${JSON.stringify(comment)}, ${values});`;
    if (variable) return `${indent}${statement}; ${call(variable)}`;
    return indent + call(/^console\.log\((.*)\)$/.exec(statement)?.[1] ?? statement);
  });
}
