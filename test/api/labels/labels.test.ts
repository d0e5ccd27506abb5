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
    ["0 Class 1\n1 Class 2\n", ["Class 1", "Class 2"]],
    ["0 0\n1 90\n2 180\n", ["0", "90", "180"]],
    ["0 a\n1\n2 c\n", ["a", "", "c"]],
    ["2: c\n3: d\n", ["", "", "c", "d"]],
    ["plum 1\nfig 2\n", ["", "plum", "fig"]],
    ["1 door 0\n2 doors 1\n", ["1 door", "2 doors"]],
    ["n01440764 tench 0\nn01443537 carp 1\n/g/galley 2\n", ["tench", "carp", "/g/galley"]],
    ["<blk> 0\n# 1\n  2\n, 3\n7 4\n", ["<blk>", "#", " ", ",", "7"]],
    ["cat\n\ndog\n\nbird\n\n", ["cat", "dog", "bird"]],
    ["cat,,\ndog,,\n,,\n", ["cat", "dog"]],
    ["cat\ndog\n \n", ["cat", "dog"]],
    ["item {\n id: 2\n name: 'fig'\n}\n", ["", "", "fig"]],
    ['{"10": 0, "20": 1}', ["10", "20"]],
    ['{"0": 20, "1": 30}', ["20", "30"]],
    ['{"names": 1, "labels": 0}', ["labels", "names"]],
    ["{a: 1, b: 0, c: 2}", ["b", "a", "c"]],
    ["#\n# letters\n#a\nant\nbee\n", ["ant", "bee"]],
    ["; pets\ncat\ndog\n", ["cat", "dog"]],
    ["name\nbottle\ncup\n", ["bottle", "cup"]],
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
    ["cat", "# of legs", "name"],
    ["#ff0000", "#00ff00", "other"],
    ["item", "price"],
    ["cat", "id, card", "dog"],
    ["Vehicle registration plate"],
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
    "objects.json": ['[{"size": "a"}]', "an Object for a label"],
    "nameless.pbtxt": ["item { id: 1 name: 'a' }\nitem { id: 2 }", "line 2: item has no name"],
    "cut.pbtxt": ["item {\n id: 1\n name: 'a'\n", 'no closing "}"'],
    "slip.txt": ["0 cat\n1 dog\nbird\n3 fish\n4 frog\n", '"bird" has no class number'],
    "columns.csv": ["id,common,latin\n0,cat,Felis\n", 'call that one "name"'],
    "boxes.csv": ["file,class,left\na.jpg,cat,1\nb.jpg,cat,2\n", "one row for each class"],
    "photo.txt": ["0 0.5 0.5 0.25 0.125\n", "boxes of one picture"],
    "pointer.txt": ["version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"],
    "page.txt": ["\n\n<!DOCTYPE html>\n<html>\n", "raw file"],
    "code.js": ['export const NAMES = [\n  "cat",\n];\n', "source code"],
    "fenced.txt": ["```text\ncat\n```\n", "Markdown fence"],
    "unfilled.csv": ["id,name\n0,\n1,\n", "has no labels"],
    "comment.txt": ["# nothing yet\n", "has no labels"],
    "twice.txt": ["0: a\n0: b\n", "class 0 is named twice"],
    "vast.txt": ["0: a\n4000000000: b\n", "from 0 to 999999"],
  };
  const folder = folderWith(Object.fromEntries(Object.entries(faults).map(([name, [content]]) => [name, content])));
  for (const [name, [, cause]] of Object.entries(faults))
    assert.throws(() => readLabels(join(folder, name)), invalid(name, cause));
  assert.throws(() => readLabels(join(folder, "gone.txt")), invalid("gone.txt", "no such file"));
  assert.throws(() => parseLabels(["a"]), invalid("text or bytes"));
});

test("numbers in labels are not class numbers, and any header over numbered rows is skipped", () => {
  for (const labels of [
    ["1,000 won", "5,000 won", "10,000 won"],
    ["1:1", "4:3", "16:9"],
    ["1 door", "2 doors", "4 door saloon"],
    ["1 door", "2 doors", "3 doors with a hatch"],
    ["none", "1 finger", "2 fingers", "3 fingers"],
    ["digit 0", "digit 1", "digit 2"],
    ["Class 1", "Class 2"],
    ["grade: 0", "grade: 1"],
    ["Boeing 737", "Airbus 320"],
    ["Audi A4 2012", "Volvo 240 1993"],
    ["Formula 1"],
    ["001.Albatross", "002.Auklet"],
    ["0", "1", "2", "3", "ten"],
  ])
    assert.deepEqual(parseLabels(labels.join("\n")), labels);
  for (const header of [",name", "idx,species"])
    assert.deepEqual(parseLabels(`${header}\n0,cat\n1,dog\n`), ["cat", "dog"]);
});

test("every character of a dictionary is a class, wherever it stands and however the file was saved", () => {
  const characters = [..." \u3000\t#,;\"'0123{}[]()-*/a猫𣇉"];
  for (const start of characters.keys()) {
    const turned = [...characters.slice(start), ...characters.slice(0, start)];
    for (const end of ["\n", "\r\n", "\r"])
      for (const [before, after] of [
        ["", ""],
        ["\ufeff", end],
        [`# Our characters${end}`, end + end],
      ])
        assert.deepEqual(parseLabels(before + turned.join(end) + after), turned);
  }
  assert.deepEqual(parseLabels("<tr>\n<td\n span\n"), ["<tr>", "<td", " span"]);
  assert.deepEqual(parseLabels("A\nB \nC\n    \n"), ["A", "B", "C"]);
  assert.deepEqual(parseLabels("label\nA\nB\nC\n"), ["A", "B", "C"]);
});

test("a file of one line is split at its commas, semicolons or tabs", () => {
  const rows = [
    "cat,dog,bird",
    "cat, dog, bird\n",
    "cat;dog;bird;",
    "cat，dog，bird",
    "cat\tdog\tbird",
    "'cat', 'dog', 'bird'",
  ];
  for (const row of [...rows, "[cat, dog, bird]", "0:cat,1:dog,2:bird", "# pets\ncat,dog,bird"])
    assert.deepEqual(parseLabels(row), ["cat", "dog", "bird"], row);
  assert.deepEqual(parseLabels("0,1,2"), ["0", "1", "2"]);
  for (const row of ["0,cat", "0: cat"]) assert.deepEqual(parseLabels(row), ["cat"]);
  assert.deepEqual(parseLabels("0: tench, Tinca tinca"), ["tench, Tinca tinca"]);
});

test("what can be read in two ways is refused, and both ways that the message offers work", () => {
  const cases = [
    [["name", "date of birth", "photo"], "a header", "date of birth\nphoto"],
    [["label", "bottle", "cap"], "a header", "bottle\ncap"],
    [["label", "no_label"], "a header", "no_label"],
    [["#pets", "cat", "dog"], "a comment", "# pets\ncat\ndog"],
    [["1 wheel", "2 doors", "4 seats"], "a label and a number", "1: wheel\n2: doors\n4: seats"],
    [["1 apple scab", "2 apple rot"], "a label and a number", "1: apple scab\n2: apple rot"],
    [["0 void", "10 car", "40 road"], "a label and a number", "0: void\n10: car\n40: road"],
    [["barn 2", "attic 1", "pier 2"], "a label and a number", "barn\nattic\npier"],
    [["cat,120", "dog,98"], "a label and a number", "cat\ndog"],
    [["tench, Tinca tinca"], "two", "tench\nTinca tinca"],
    [["cat dog bird fish frog"], "several", "cat\ndog\nbird\nfish\nfrog"],
  ];
  for (const [lines, other, plainly] of cases) {
    assert.throws(() => parseLabels(lines.join("\n")), invalid(`may be a label, or ${other}.`, "JSON list"));
    assert.deepEqual(parseLabels(JSON.stringify(lines)), lines);
    const wanted = plainly.split("\n").flatMap((line) => (line[0] === "#" ? [] : [line.replace(/^\d+: /, "")]));
    assert.deepEqual(parseLabels(plainly).filter(Boolean), wanted);
  }
});
