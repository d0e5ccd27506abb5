// What a message shows of a URL, and of JSON that does not parse.
import assert from "node:assert/strict";
import fc from "fast-check";
import { parseConfigJson } from "../../src/base/config-json.ts";
import { show } from "../../src/base/error.ts";
import { withoutUrlSecrets } from "../../src/base/secrets.ts";
import { invalid, PROPERTY } from "../support/expect.ts";
import { test } from "../support/test.ts";

test("a URL loses its user, password, query and fragment, and the text around it stays", () => {
  for (const [text, wanted] of [
    ["https://me:p@ss@host:8/a?sig=1&to=a@b", "https://[hidden]@host:8/a?[hidden]"],
    [
      'got "http://token@host/a#b", and socks5://me:a/b?c@proxy',
      'got "http://[hidden]@host/a?[hidden]", and socks5://[hidden]@proxy',
    ],
    ["Cannot read /home/https:/me:pass@host/a?b=(c)d: no", "Cannot read /home/https:/[hidden]@host/a?[hidden]: no"],
  ]) {
    assert.equal(withoutUrlSecrets(text), wanted);
    assert.equal(withoutUrlSecrets(wanted), wanted);
  }
  for (const text of [
    "http://host:4873/@scope/name",
    "http://[::1]:8/@a",
    "Is it http://host/a?",
    "C:/a@b?c",
    "me@host",
  ])
    assert.equal(withoutUrlSecrets(text), text);
  assert.equal(show(`https://me:${"p".repeat(900)}@host/a`), '"https://[hidden]@host/a"');
});

test("a long text that is nearly URLs is passed whole", () => {
  for (const piece of ["a://", "http:/:", "a://b:c "])
    assert.ok(withoutUrlSecrets(piece.repeat(2e5)) === piece.repeat(2e5));
});

test("a fault in JSON is told by its place, with none of the text", () => {
  for (const [text, wanted] of [
    ["", "line 1, column 1, expected a value"],
    ['{"a": 1,\r\n}', "line 2, column 1, expected a name in double quotes"],
    ['{"a" 1}', 'line 1, column 6, expected ":"'],
    ['{"a": }', "line 1, column 7, expected a value"],
    ['[[], {}, 1 "b"]', 'line 1, column 12, expected "," or "]"'],
    ["[1,]", "line 1, column 4, expected a value"],
    ['["C:\\models"]', "line 1, column 2, the string has a bad escape, or no closing quote on its line"],
  ])
    assert.throws(() => parseConfigJson(text, "It"), { message: `It is not valid JSON: at ${wanted}` });

  const property = fc.property(fc.jsonValue(), (value) => {
    const text = JSON.stringify(value, null, 1);
    const line = text.split("\n").length + 1;
    assert.throws(() => parseConfigJson(`${text}\n x`, "It"), invalid(`line ${line}, column 2, expected the end`));
  });
  fc.assert(property, PROPERTY);
});
