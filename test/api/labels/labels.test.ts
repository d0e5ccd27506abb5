import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseLabels, readLabels } from "../../../src/vision.ts";
import { invalid } from "../../support/expect.ts";
import { LABEL_FILES } from "../../support/label-files.ts";
import { folderWith } from "../../support/process.ts";
import { test } from "../../support/test.ts";

test("labels are the same however they were saved", () => {
  const folder = folderWith(LABEL_FILES);
  for (const [name, content] of Object.entries(LABEL_FILES)) {
    assert.deepEqual(readLabels(join(folder, name)), ["café", "猫, cat"], name);
    assert.deepEqual(parseLabels(content), ["café", "猫, cat"], name);
  }
  assert.equal(readLabels(pathToFileURL(join(folder, "mac.txt"))).length, 2);
});

test("a class keeps its number, and a label its text", () => {
  const cases = [
    ["a\n\nc\n", ["a", "", "c"]],
    ["\nb\n", ["", "b"]],
    ["0 a\n2 c\n", ["a", "", "c"]],
    ["1 b\n2 c\n", ["", "b", "c"]],
    ["{0: 'a', 2: 'c'}", ["a", "", "c"]],
    ["background\nn01440764 tench\n", ["background", "tench"]],
    [`{0: "jack-o'-lantern", 1: 'a \\'b\\' "c"', 2: 'd\\\\e'}`, ["jack-o'-lantern", `a 'b' "c"`, "d\\e"]],
    ["names: [no, null, 007]", ["no", "null", "007"]],
  ];
  for (const [text, labels] of cases) assert.deepEqual(parseLabels(text), labels);
  const plain = [
    ["0", "1", "2"],
    ["20 km/h", "30 mph"],
    ["1 euro", "2 euro"],
    ["0 fingers", "1 finger", "2 fingers"],
    ["1 cent", "50 dollars"],
    ["0.5 litres", "1.5 litres"],
    ["[PAD]", "{"],
    ["tench, Tinca tinca", "0 degrees"],
    ["n01440764", "n01443537"],
  ];
  for (const labels of plain) assert.deepEqual(parseLabels(labels.join("\n")), labels);
});

test("a file that holds no labels is refused, with its name and the cause", () => {
  const faults = {
    "empty.txt": ["\n", "has no labels"],
    "latin1.txt": [Buffer.from("café\n", "latin1"), "save it as UTF-8"],
    "cut.json": ['["a", "b"', "not valid JSON"],
    "text.json": ["a\nb\n", "no list or mapping"],
    "model.json": ['{"hidden_act": "relu"}', '"hidden_act" is not a class number'],
    "objects.json": ['[{"name": "a"}]', "an Object for a label"],
    "twice.txt": ["0: a\n0: b\n", "class 0 is named twice"],
    "vast.txt": ["0: a\n4000000000: b\n", "from 0 to 999999"],
  };
  const folder = folderWith(Object.fromEntries(Object.entries(faults).map(([name, [content]]) => [name, content])));
  for (const [name, [, cause]] of Object.entries(faults))
    assert.throws(() => readLabels(join(folder, name)), invalid(name, cause));
  assert.throws(() => readLabels(join(folder, "gone.txt")), invalid("gone.txt", "no such file"));
  assert.throws(() => parseLabels(["a"]), invalid("text or bytes"));
});

test("numbers in labels are not class numbers, any header over numbered rows is skipped, and a label map is refused", () => {
  for (const labels of [
    ["1,000 won", "5,000 won", "10,000 won"],
    ["1:1", "4:3", "16:9"],
  ])
    assert.deepEqual(parseLabels(labels.join("\n")), labels);
  for (const header of [",name", "idx,species"])
    assert.deepEqual(parseLabels(`${header}\n0,cat\n1,dog\n`), ["cat", "dog"]);
  assert.throws(() => parseLabels("item {\n  id: 1\n  name: 'cat'\n}\n"), /label map/);
});
