// Python's literals, in which Ultralytics writes the values of its keys.
import { isRecord } from "../../../base/check.ts";
import { show } from "../../../base/error.ts";

const DEEPEST = 32;
const WORDS: Readonly<Record<string, unknown>> = {
  ...{ True: true, False: false, None: null, true: true, false: false, null: null },
  ...{ inf: Number.POSITIVE_INFINITY, nan: Number.NaN },
};
const CLOSERS: Readonly<Record<string, string>> = { "{": "}", "[": "]", "(": ")" };
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };
const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|U(00(?:0[\da-f]|10)[\da-f]{4})|(.))/gs;

class Parser {
  readonly #text: string;
  readonly #token = /\s*([\w.+-]+|\S|$)/y;

  constructor(text: string) {
    this.#text = text;
  }

  /** It gives "" at the end. */
  next(): string {
    return this.#token.exec(this.#text)?.[1] ?? "";
  }

  value(token: string, depth: number): unknown {
    if (token === "'" || token === '"') return this.#string(token);
    if (Object.hasOwn(CLOSERS, token)) return this.#collection(CLOSERS[token], depth + 1);
    if (Object.hasOwn(WORDS, token)) return WORDS[token];
    if (token === "" || Number.isNaN(Number(token))) throw this.unexpected(token);
    return Number(token);
  }

  unexpected(token: string): Error {
    return new Error(token ? `${show(token)} is out of place at character ${this.#token.lastIndex}` : "it ends early");
  }

  #string(quote: string): string {
    const start = this.#token.lastIndex;
    let end = start;
    for (; this.#text[end] !== quote; end += this.#text[end] === "\\" ? 2 : 1)
      if (end >= this.#text.length) throw this.unexpected("");
    this.#token.lastIndex = end + 1;
    return this.#text
      .slice(start, end)
      .replace(ESCAPE, (_, byte, unit, point, letter) =>
        letter ? (ESCAPES[letter] ?? letter) : String.fromCodePoint(Number.parseInt(byte ?? unit ?? point, 16)),
      );
  }

  #collection(closer: string, depth: number): unknown {
    if (depth > DEEPEST) throw new Error(`it is nested more than ${DEEPEST} deep`);
    const items: unknown[] = [];
    for (let token = this.next(); token !== closer; ) {
      const first = this.value(token, depth);
      if (closer === "}") {
        const colon = this.next();
        if (colon !== ":" || typeof first === "object") throw this.unexpected(colon);
        items.push([first, this.value(this.next(), depth)]);
      } else items.push(first);
      token = this.next();
      if (token === ",") token = this.next();
      else if (token !== closer) throw this.unexpected(token);
    }
    return closer === "}" ? Object.fromEntries(items as [string, unknown][]) : items;
  }
}

/** It reads JSON too. A dict becomes an object, and a tuple an array. */
export function parsePython(text: string): unknown {
  const parser = new Parser(text);
  const value = parser.value(parser.next(), 0);
  const rest = parser.next();
  if (rest) throw parser.unexpected(rest);
  return value;
}

function literalOf(value: unknown): string {
  if (typeof value === "string") {
    const quoted = JSON.stringify(value);
    return value.includes("'") ? quoted : `'${quoted.slice(1, -1).replaceAll('\\"', '"')}'`;
  }
  if (Array.isArray(value)) return `[${value.map(literalOf).join(", ")}]`;
  if (!isRecord(value))
    return Object.keys(WORDS).find((word) => Object.is(WORDS[word], value)) ?? String(value as number);
  const entries = Object.entries(value).map(
    ([key, item]) => `${/^(0|[1-9]\d{0,8})$/.test(key) ? key : literalOf(key)}: ${literalOf(item)}`,
  );
  return `{${entries.join(", ")}}`;
}

/** Gives each value as Python's `str` does, which is how an ONNX export has them. */
export function textsOf(keys: unknown): Record<string, string> {
  if (!isRecord(keys)) throw new Error(`it is ${show(keys)}, not a mapping`);
  return Object.fromEntries(
    Object.entries(keys).map(([key, value]) => [key, typeof value === "string" ? value : literalOf(value)]),
  );
}
