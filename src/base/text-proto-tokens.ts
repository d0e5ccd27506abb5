// The tokens of protobuf's text format, and what its literals mean. A literal that is not valid means undefined.
import { show } from "./error.ts";

export interface Token {
  /** A "mark" is any other single character, so that the reader, which knows the field, is the one to refuse it. */
  readonly kind: "word" | "number" | "string" | "unclosed string" | "mark" | "end";
  /** The text is as it was written, with a string's quotes. */
  readonly text: string;
  readonly line: number;
  /** It may be part of a secret, so no message quotes it. */
  readonly isSecret?: boolean;
}

/** Wider than protobuf's own: text pasted from a web page has non-breaking, full-width and zero-width spaces. */
const SPACE = /[\s\u200b]/;
const COMMENT = /#[^\r\n]*/y;
const WORD = /[A-Za-z_]\w*/y;
/** Takes all that touches the digits, so that "12px" is one bad value. */
const NUMBER = /\.?\d[\w.]*(?:(?<=[eE])[+-][\w.]*)?/y;
const INTEGER = /^(?:0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i;
const DECIMAL = /^((?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)f?$/i;
/** Of 2⁶⁴ in octal. A longer number fits no type, and BigInt would take more than linear time over it. */
const MOST_INTEGER_DIGITS = 22;
const STRING_PART =
  /[^\\]+|\\(?:[0-7]{1,3}|[xX][\da-fA-F]{1,2}|u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[abfnrtv?\\'"])/gy;
const LETTER_ESCAPES: Readonly<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };
const FULL_WIDTH = /^[\uff01-\uff5e]$/;
const FULL_WIDTH_OFFSET = 0xfee0;

export class Tokens {
  readonly #text: string;
  #at = 0;
  #line = 1;
  #next: Token;
  readonly #secretNames: RegExp | undefined;
  /** All that follows on this line may be secret. */
  #secretLine = 0;
  #awaitsSecret = false;

  /** `secretNames` finds the names of the fields that can hold a secret. */
  constructor(text: string, secretNames?: RegExp) {
    this.#text = text;
    this.#secretNames = secretNames;
    this.#next = this.#scan();
  }

  peek(): Token {
    return this.#next;
  }

  take(): Token {
    const token = this.#next;
    this.#next = this.#scan();
    return token;
  }

  /** Takes the next token only if it is this mark. */
  skip(mark: string): boolean {
    const found = this.#next.text === mark;
    if (found) this.take();
    return found;
  }

  #scan(): Token {
    this.#skipBlanks();
    const [start, first] = [this.#at, this.#text.codePointAt(this.#at)];
    if (first === undefined) return { kind: "end", text: "", line: this.#line };
    const character = String.fromCodePoint(first);
    let kind: Token["kind"] = "mark";
    if (this.#pass(WORD)) kind = "word";
    else if (this.#pass(NUMBER)) kind = "number";
    else if (character === '"' || character === "'") kind = this.#passString(character) ? "string" : "unclosed string";
    else this.#at += character.length;
    const token = { kind, text: this.#text.slice(start, this.#at), line: this.#line };
    return this.#secretNames && this.#maybeSecret(token, this.#secretNames) ? { ...token, isSecret: true } : token;
  }

  /**
   * One lost or stray quote turns a string's content into names and numbers, and names into a string. So any string may
   * be secret, and so may the rest of the line after a secret field's name, even within a string, and after its value.
   */
  #maybeSecret({ kind, text, line }: Token, secretNames: RegExp): boolean {
    if (kind === "mark" && !/[\p{L}\p{N}]/u.test(text)) return false;
    if (this.#awaitsSecret) this.#secretLine = line;
    const isSecret = kind === "string" || line === this.#secretLine;
    const namesSecret = secretNames.test(text);
    if (namesSecret) this.#secretLine = line;
    this.#awaitsSecret = namesSecret && kind === "word";
    return isSecret;
  }

  #skipBlanks(): void {
    for (; ; this.#at++) {
      this.#pass(COMMENT);
      const character = this.#text.charAt(this.#at);
      if (!SPACE.test(character)) return;
      if (character === "\n" || (character === "\r" && this.#text[this.#at + 1] !== "\n")) this.#line++;
    }
  }

  #pass(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    const found = pattern.test(this.#text);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  /** False if the line ends first. A loop, because a pattern would run out of stack on a long string. */
  #passString(quote: string): boolean {
    let escaped = false;
    while (++this.#at < this.#text.length) {
      const character = this.#text[this.#at];
      if (character === "\n" || character === "\r") break;
      if (character === quote && !escaped) {
        this.#at++;
        return true;
      }
      escaped = character === "\\" && !escaped;
    }
    return false;
  }
}

/** For a message. It names the characters that look right in an editor and are not. */
export function describeToken({ kind, text, isSecret }: Token): string {
  if (kind === "end") return "the end of the text";
  if (kind === "string") return isSecret ? "a string" : `the string ${show(text.slice(1, -1))}`;
  if (kind === "unclosed string") return "a string with no closing quote on its line";
  if (isSecret) return kind === "number" ? "a number" : "a word";
  if (text === "/") return '"/" (a comment starts with #)';
  if (kind !== "mark" || /[!-~]/.test(text)) return show(text);
  const point = text.codePointAt(0) as number;
  const shown = `${show(text)} (U+${point.toString(16).toUpperCase().padStart(4, "0")})`;
  if (!FULL_WIDTH.test(text)) return shown;
  const plain = String.fromCharCode(point - FULL_WIDTH_OFFSET);
  return `the full-width ${plain === ":" ? "colon" : "character"} ${shown}; type ${show(plain)} instead`;
}

/** Reads an unsigned decimal, hexadecimal or octal literal. */
export function integerOf(text: string): bigint | undefined {
  if (!INTEGER.test(text)) return undefined;
  const digits = text.replace(/^0x?0*/i, "");
  if (digits.length > MOST_INTEGER_DIGITS) return undefined;
  return BigInt(`${/^0x/i.test(text) ? "0x" : text[0] === "0" ? "0o" : ""}0${digits}`);
}

/** Of an unsigned literal. As in protobuf, hexadecimal and octal are for integers only. */
export function floatOf(text: string): number | undefined {
  if (/^inf(?:inity)?$/i.test(text)) return Number.POSITIVE_INFINITY;
  if (/^nan$/i.test(text)) return Number.NaN;
  const decimal = DECIMAL.exec(text);
  return decimal ? Number(decimal[1]) : undefined;
}

function bytesOfPart(part: string): Iterable<number> | undefined {
  if (part[0] !== "\\") return Buffer.from(part);
  const [letter, digits] = [part[1], part.slice(2)];
  if (letter === "x" || letter === "X") return [Number.parseInt(digits, 16)];
  if (letter === "u" || letter === "U") {
    const points = digits.split("\\u").map((hex) => Number.parseInt(hex, 16));
    const characters = points[0] > 0x10ffff ? undefined : String.fromCodePoint(...points);
    return characters?.isWellFormed() ? Buffer.from(characters) : undefined;
  }
  if (!/\d/.test(letter)) return [LETTER_ESCAPES[letter] ?? letter.charCodeAt(0)];
  const octal = Number.parseInt(part.slice(1), 8);
  return octal > 255 ? undefined : [octal];
}

/** Of a quoted literal. Bytes, because one character's escapes may be spread over adjacent literals. */
export function bytesOf(literal: string): number[] | undefined {
  const content = literal.slice(1, -1);
  const parts = content.match(STRING_PART) ?? [];
  if (parts.join("") !== content) return undefined;
  const bytes: number[] = [];
  for (const part of parts) {
    const more = bytesOfPart(part);
    if (!more) return undefined;
    for (const byte of more) bytes.push(byte);
  }
  return bytes;
}
