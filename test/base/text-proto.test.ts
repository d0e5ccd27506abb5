import assert from "node:assert/strict";
import fc from "fast-check";
import { TenonError } from "../../src/base/error.ts";
import { readTextProto } from "../../src/base/text-proto.ts";
import { invalid, PROPERTY, tenonError } from "../support/expect.ts";
import { test } from "../support/test.ts";

const SCHEMA = {
  on: "bool",
  count: "int32",
  size: "uint32",
  offset: "int64",
  total: "uint64",
  scale: "float",
  label: "string",
  blob: "bytes",
  side: { enum: { DEVICE: 0, HOST: 1, NOWHERE: -1 } },
  ports: ["int32"],
  get child() {
    return { message: SCHEMA };
  },
  get parts() {
    return [{ message: SCHEMA }];
  },
};

function plain(message) {
  const unwrap = ({ name, value }) => (name === "child" || name === "parts" ? plain(value) : value);
  return Object.fromEntries(
    Object.entries(message).map(([name, field]) => [name, Array.isArray(field) ? field.map(unwrap) : unwrap(field)]),
  );
}

const read = (text) => plain(readTextProto(text, SCHEMA));

function assertValues(name, pairs) {
  for (const [text, value] of Object.entries(pairs))
    assert.deepEqual(read(`${name}: ${text}`), { [name]: value }, text);
}

function assertRefused(name, texts) {
  for (const text of texts) assert.throws(() => read(`\n${name}: ${text}`), invalid("line 2:", name), text);
}

test("booleans and enums have all their spellings", () => {
  assertValues("on", { true: true, True: true, t: true, 1: true, false: false, False: false, f: false, 0: false });
  assertRefused("on", ["TRUE", "yes", "2", "-1", "-true", '"true"', ""]);
  assertValues("side", { HOST: "HOST", 0: "DEVICE", "0x1": "HOST", "-1": "NOWHERE" });
  assertRefused("side", ["host", "2", "-HOST", '"HOST"', "constructor", "1.0"]);
});

test("integers are decimal, hexadecimal or octal, and within their type", () => {
  assertValues("count", {
    "-0": 0,
    "017": 15,
    "0XfF": 255,
    "- 7": -7,
    "-0x80000000": -(2 ** 31),
    2147483647: 2 ** 31 - 1,
  });
  assertRefused("count", ["2147483648", "-2147483649", "08", "0x", "1.0", "1e3", "12px", "1_000", "--1", "+1", "-"]);
  assertValues("size", { 4294967295: 2 ** 32 - 1, [`${"0".repeat(40)}7`]: 7 });
  assertRefused("size", ["-1", "4294967296"]);
  assertValues("offset", { "-9223372036854775808": -(2n ** 63n) });
  assertRefused("offset", ["9223372036854775808"]);
  assertValues("total", { "01777777777777777777777": 2n ** 64n - 1n });
  assertRefused("total", ["18446744073709551616"]);
});

test("floats have all their spellings", () => {
  assertValues("scale", {
    "1.0f": 1,
    "2F": 2,
    "1.": 1,
    ".5": 0.5,
    "-1.5E+2": -150,
    "25e-2f": 0.25,
    104: 104,
    "-0": -0,
  });
  assertValues("scale", { inf: Infinity, "- Infinity": -Infinity, NaN: NaN, "1e999": Infinity });
  assertValues("scale", { "0.0039215686274509803921568627451": 1 / 255 });
  assertRefused("scale", ["0x10", "010", "1.2.3", "1e", ".", "1ff", "1/255", "0,5", "'1'"]);
});

test("strings have all their escapes, and adjacent ones are joined", () => {
  assertValues("label", {
    '""': "",
    "'a\"#' # note\n \"b'\"": "a\"#b'",
    '"\\a\\b\\f\\n\\r\\t\\v\\?\\\'\\"\\\\"': "\x07\b\f\n\r\t\v?'\"\\",
    '"\\0\\1011\\x41B\\x9"': "\0A1AB\t",
    '"\\345\\233" "\\xbe像"': "图像",
    '"\\u56fe\\U0001F600\\ud83d\\ude00"': "图😀😀",
    '"\\ufeffa"': "\ufeffa",
  });
  assertRefused("label", ["bare", '"open', '"a\nb"', '"a\\"', '"a" "b', '"C:\\models"', '"\\400"', '"\\xff"', '"\\x"']);
  assertRefused("label", ['"\\u12"', '"\\ud800"', '"\\U00110000"']);
  assertValues("blob", { '"\\xff\\0é"': Uint8Array.of(255, 0, 0xc3, 0xa9) });
});

test("blocks, lists and separators", () => {
  assert.deepEqual(read("child<on:t;>,parts{}parts:[{size:1},<>];parts[] ports:1 ports:[] ports:[2,3],"), {
    child: { on: true },
    parts: [{}, { size: 1 }, {}],
    ports: [1, 2, 3],
  });
  assert.deepEqual(read("ports: [] # nothing"), {});
  assertRefused("ports", ["[1,]", "[1 2]", "[1", "[[1]]", "1,,"]);
  assertRefused("count", ["[1]", "{}"]);
  assertRefused("child", ["1", "[{}]", "{>", "<}", "{}}"]);
});

test("each field has its line, whatever ends the lines", () => {
  for (const end of ["\n", "\r\n", "\r"]) {
    const text = ["\ufeff# 注释", "count\u00a0:\u3000", "\t0\u200b", "child {", "ports: [1,", "2] }"].join(end);
    for (const source of [text, Buffer.from(text), Buffer.from(text, "utf16le")]) {
      const { count, size, child } = readTextProto(source, SCHEMA);
      assert.deepEqual([count, size], [{ name: "count", value: 0, line: 2 }, undefined]);
      assert.deepEqual([child.line, ...child.value.ports.map(({ line }) => line)], [4, 5, 6]);
    }
  }
});

test("an error says where it is and what to do", () => {
  for (const [text, ...parts] of [
    ["child {\n cuont: 1 }", "line 2:", 'child of line 1 has no field "cuont"', "did you mean count?"],
    ["elephant: 1", "line 1:", '"elephant"', "it takes on, count, size"],
    ["count: 0\n\ncount: 0", "line 3: count", "line 1"],
    ["child {}\nchild {}", "line 2: child", "only once"],
    ["\nparts {\n child { }\n", "line 2: parts", 'no closing "}"'],
    ["count 1", "line 1: count", '":"'],
    ["count:\nsize: 1", "line 1: count", '"size" on line 2'],
    ["\ncount：1", "line 2: count", "full-width colon", "U+FF1A"],
    ["child：{}", "line 1: child", "full-width colon"],
    ["count: 1，", "after count", 'type ","'],
    ["label: “a”", "line 1: label", "U+201C"],
    ["count: 1 // one", "a comment starts with #"],
  ])
    assert.throws(() => read(text), invalid(...parts));
  assert.throws(() => read(undefined), invalid("string or a Uint8Array"));
});

test("the names of Object's own members are like any other", () => {
  for (const name of ["__proto__", "constructor", "toString"]) {
    assert.throws(() => read(`${name} { on: true }`), invalid(`no field "${name}"`));
    const schema = { [name]: "int32" };
    assert.deepEqual(Object.entries(readTextProto(`${name}: 3`, schema)), [[name, { name, value: 3, line: 1 }]]);
    assert.equal(readTextProto("", schema)[name], undefined);
  }
});

test("size and nesting have limits", () => {
  const nested = (depth) => "child{".repeat(depth) + "}".repeat(depth);
  assert.ok(read(nested(100)).child);
  assert.throws(() => read(nested(101)), tenonError("LIMIT_EXCEEDED", "line 1: child", "100"));
  assert.deepEqual(read("#".repeat(2 ** 20)), {});
  for (const source of ["#".repeat(2 ** 20 + 1), new Uint8Array(2 ** 20 + 1)])
    assert.throws(() => read(source), tenonError("LIMIT_EXCEEDED", "1048576"));
});

test("very long tokens and lists are read, or refused in a short message", () => {
  assert.equal(read(`label: "${"a".repeat(1e6)}"`).label.length, 1e6);
  assert.equal(read(`label: "${"\\n".repeat(1e5)}"`).label.length, 1e5);
  assert.equal(read(`ports: 0 ports: [${"1,".repeat(15e4)}1]`).ports.length, 150_002);
  assert.equal(read(`scale: 0.${"3".repeat(1e6)}`).scale, 1 / 3);
  for (const text of [`total: ${"9".repeat(1e6)}`, `scale: ${"9".repeat(1e6)}x`, "a".repeat(1e6)])
    assert.throws(() => read(text), invalid(/^line 1: .{1,400}$/));
});

test("any text gives a message, or an error with a line", () => {
  const piece = fc.oneof(
    fc.constantFrom(...Object.keys(SCHEMA).map((name) => `${name}:`)),
    fc.constantFrom(..."{}<>[]:,;-.#\"'\\ \n\r01xeftu"),
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
    try {
      assert.ok(Object.keys(read(pieces.join(""))).every((name) => name in SCHEMA));
    } catch (error) {
      assert.ok(error instanceof TenonError && /^line \d+: /.test(error.message), error);
    }
  });
  fc.assert(property, { ...PROPERTY, numRuns: 2000 });
});

/** `pick` chooses among spellings that mean the same. */
function print(message, pick) {
  const gap = () => pick("", " ", "\t", "\n", "\r\n", "\r", "\u3000", ' # 注 } " \n');
  const sign = (negative) => (negative ? `-${gap()}` : "");
  const integer = (value) => {
    const size = value < 0 ? -value : value;
    return sign(value < 0) + pick(`${size}`, `0x${size.toString(16)}`, `0${size.toString(8)}`);
  };
  const character = (one) => {
    const bytes = [...Buffer.from(one)];
    const octal = bytes.map((byte) => `\\${byte.toString(8).padStart(3, "0")}`);
    const hex = bytes.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`);
    const point = `\\U${one.codePointAt(0).toString(16).padStart(8, "0")}`;
    return pick(/["'\\\r\n]/.test(one) ? point : one, point, octal.join(""), hex.join(""));
  };
  const block = (inner) => pick(["{", "}"], ["<", ">"]).join(print(inner, pick));
  const printers = {
    on: (value) => (value ? pick("true", "True", "t", "1") : pick("false", "False", "f", "0")),
    count: integer,
    offset: integer,
    ports: integer,
    scale: (value) =>
      sign(value < 0 || Object.is(value, -0)) +
      pick(`${Math.abs(value)}`, Math.abs(value).toExponential()) +
      pick("", "f"),
    label: (value) => {
      const quote = pick('"', "'");
      return quote + [...value].map((one) => character(one) + pick("", "", quote + gap() + quote)).join("") + quote;
    },
    side: (value) => pick(value, integer(SCHEMA.side.enum[value])),
    child: block,
    parts: block,
  };
  const fields = Object.entries(message).flatMap(([name, value]) => {
    const items = [value].flat().map((item) => gap() + printers[name](item) + gap());
    const texts = Array.isArray(value) ? pick(items, [`[${items.join(",")}]`]) : items;
    return texts.map(
      (text) => name + gap() + (printers[name] === block ? pick(":", "") : ":") + text + pick(" ", ",", ";"),
    );
  });
  return gap() + fields.join(gap());
}

test("a message reads back the same in any style", () => {
  const messageOf = (depth) =>
    fc.record(
      {
        on: fc.boolean(),
        count: fc.integer(),
        offset: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
        scale: fc.double({ noNaN: true, noDefaultInfinity: true }),
        label: fc.oneof(fc.string(), fc.string({ unit: "binary" })),
        side: fc.constantFrom("DEVICE", "HOST", "NOWHERE"),
        ports: fc.array(fc.integer(), { minLength: 1, maxLength: 3 }),
        ...(depth > 0 && {
          child: messageOf(depth - 1),
          parts: fc.array(messageOf(depth - 1), { minLength: 1, maxLength: 2 }),
        }),
      },
      { requiredKeys: [], noNullPrototype: true },
    );
  const property = fc.property(
    messageOf(2),
    fc.array(fc.nat(23), { minLength: 37, maxLength: 61 }),
    (message, choices) => {
      let turn = 0;
      const pick = (...spellings) => spellings[choices[turn++ % choices.length] % spellings.length];
      assert.deepEqual(read(print(message, pick)), message);
    },
  );
  fc.assert(property, PROPERTY);
});
