// Parses JSON that may hold a key. A host's own syntax error quotes the text, so this one tells only the place.
import { invalid } from "./error.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids them in a string.
const STRING = /"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"/;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/;
/** The group is empty at the end, and before what is no token. */
const TOKEN = new RegExp(`[ \\t\\r\\n]*(${STRING.source}|${SCALAR.source}|[[\\]{}:,]|)`, "gy");

const [VALUE, NAME, COLON, END] = ["a value", "a name in double quotes", '":"', "the end"];

/** Finds the first token that does not fit, in text that is not JSON. */
function findFault(text: string): { at: number; wanted: string } {
  const closers: string[] = [];
  const afterValue = () => (closers.length > 0 ? `"," or "${closers.at(-1)}"` : END);
  let [wanted, mayClose] = [VALUE, false];
  for (const { 0: spaced, 1: token, index } of text.matchAll(TOKEN)) {
    if (mayClose && token === closers.at(-1)) {
      closers.pop();
      wanted = afterValue();
    } else if (wanted === VALUE && (token === "[" || token === "{")) {
      closers.push(token === "[" ? "]" : "}");
      [wanted, mayClose] = [token === "[" ? VALUE : NAME, true];
    } else if (wanted === VALUE && /^["\w-]/.test(token)) [wanted, mayClose] = [afterValue(), true];
    else if (wanted === NAME && token[0] === '"') [wanted, mayClose] = [COLON, false];
    else if (wanted === COLON && token === ":") wanted = VALUE;
    else if (wanted.startsWith('","') && token === ",")
      [wanted, mayClose] = [closers.at(-1) === "]" ? VALUE : NAME, false];
    else return { at: index + spaced.length - token.length, wanted };
  }
  return { at: text.length, wanted };
}

/** `what` names the text in the message. */
export function parseConfigJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const { at, wanted } = findFault(text);
    const lines = text.slice(0, at).split(/\r\n?|\n/);
    const place = `line ${lines.length}, column ${lines[lines.length - 1].length + 1}`;
    const found =
      text[at] === '"' && (wanted === VALUE || wanted === NAME)
        ? "the string has a bad escape, or no closing quote on its line"
        : `expected ${wanted}`;
    throw invalid(`${what} is not valid JSON: at ${place}, ${found}`);
  }
}
