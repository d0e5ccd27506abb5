import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { detectFormat } from "../../../src/api/model/format.ts";
import { Interpreter, Model } from "../../../src/mod.ts";
import { ROWS } from "../../conformance/rows.ts";
import { assertRuns } from "../../support/branches.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { fixture } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { test, testWith } from "../../support/test.ts";

test("every fixture's format is recognised from its content alone, and no other file is taken for a model", () => {
  const formats = {
    onnx: "onnx",
    ort: "ort",
    tflite: "tflite",
    param: "ncnn",
    mnn: "mnn",
    tnnproto: "tnn",
    pdmodel: "paddle",
    json: "paddle-json",
    nb: "paddle-lite",
    ms: "ms",
    mindir: "mindir",
    xml: "ir",
    dlc: "dlc",
  };
  for (const folder of ["branches", "fork", "npy"]) {
    for (const name of readdirSync(fixture(folder))) {
      const wanted = /qnn.*\.bin$/.test(name) ? "binary" : formats[name.split(".").at(-1)];
      const format = detectFormat(readFileSync(fixture(`${folder}/${name}`)), "");
      assert.equal(format?.backends.length ? format.id : undefined, wanted, name);
    }
  }
});

test("weights opened alone, or a second file for a format that has none, say what to do", async () => {
  for (const name of ["model.pdiparams", "model.tnnmodel"])
    await assert.rejects(
      Interpreter.open(fixture(`branches/${name}`)),
      tenonError("INVALID_MODEL", "weights", "structure file"),
    );
  await assert.rejects(
    Interpreter.open(fixture("branches/model.ncnn.bin")),
    tenonError("INVALID_MODEL", ".param or .xml"),
  );
  await assert.rejects(Interpreter.open([fixture("branches/model.ort"), new Uint8Array(4)]), invalid("no second file"));
});

testWith(["paddle", "ncnn"], "a second file that is missing is named, and external data is only for ONNX", async () => {
  const alone = join(folderWith({ "m.pdmodel": readFileSync(ROWS.paddle.files[0]) }), "m.pdmodel");
  await assert.rejects(
    Interpreter.open(alone),
    tenonError("INVALID_MODEL", alone.replace("pdmodel", "pdiparams"), "as a pair"),
  );
  await assert.rejects(
    Interpreter.open(readFileSync(alone)),
    tenonError("INVALID_MODEL", ".pdiparams", "none was given"),
  );
  await assert.rejects(
    Interpreter.open(new Model(ROWS.ncnn.files[0], { externalData: { w: alone } })),
    tenonError("UNSUPPORTED", "externalData"),
  );
});

const SAVED_FORMS = {
  "CRLF and a BOM": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "UTF-16": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  "blank lines and spaces at the ends": (text) => `${text.replaceAll("\n", "  \n\n")}\n`,
  "no last line feed": (text) => text.trimEnd(),
};

for (const name of ["ncnn", "tnn", "openvino"]) {
  const row = ROWS[name];
  const [first, second] = row.files.map((file) => basename(file));
  const weights = readFileSync(row.files[1]);

  testWith([name], `a ${name} structure file gives the same answers however it was saved or named`, async () => {
    for (const save of Object.values(SAVED_FORMS)) {
      const files = {
        [first.toUpperCase()]: save(readFileSync(row.files[0], "utf8")),
        [second.toUpperCase()]: weights,
      };
      await assertRuns(row, join(folderWith(files), first.toUpperCase()));
    }
  });

  testWith([name], `the weights of a ${name} model at a URL are fetched from beside it`, async () => {
    const asked = [];
    const server = createServer(({ url }, response) => {
      asked.push(url);
      response.end(url.includes(second) ? weights : readFileSync(row.files[0]));
    });
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    try {
      await assertRuns(row, `http://127.0.0.1:${server.address().port}/v1.0/${first}?key=1`);
      assert.deepEqual(asked, [`/v1.0/${first}?key=1`, `/v1.0/${second}?key=1`]);
    } finally {
      server.closeAllConnections();
      server.close();
    }
  });
}
