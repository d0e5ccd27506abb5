// The parts of model files that TypeScript reads.
import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { readdirSync } from "node:fs";
import { checkOmFile, readOmHeader } from "../../../src/api/backends/ascend/header.ts";
import { chooseBackend } from "../../../src/api/backends/choice.ts";
import { textOfBinaryParam } from "../../../src/api/backends/ncnn/binary.ts";
import { readParam } from "../../../src/api/backends/ncnn/param.ts";
import { readPaddleJson } from "../../../src/api/backends/paddle/json.ts";
import { readPaddleProgram } from "../../../src/api/backends/paddle/program.ts";
import { cleanProto } from "../../../src/api/backends/tnn/descriptor.ts";
import { AT, checksumOf, decrypt, Secret } from "../../../src/api/model/container.ts";
import { listZip } from "../../../src/api/model/metadata/zip.ts";
import { HEAD_BYTES, inMemory } from "../../../src/api/model/source.ts";
import { refuseTaskBundle } from "../../../src/api/model/task-bundle.ts";
import { runTask } from "../../../src/base/task.ts";
import { decodeText } from "../../../src/base/text.ts";
import { writeOm } from "../../api/backends/ascend/om-writer.ts";
import { addWeights, externalFilesIn, fixture, negate, ramp } from "../../support/models.ts";
import { zip } from "../../support/zip.ts";
import { assertInProportion, assertUsefulMessage, saved, unlessRefused } from "./fuzzer.ts";

const DAMAGED = ["INVALID_MODEL", "LIMIT_EXCEEDED"];
const [CONTAINER] = saved("formats/encrypted-v1.enc");
const KEY = "clé v1";

export const formats = () => ({
  samples: readdirSync(fixture("branches"))
    .filter((name) => /^model\./.test(name) && !/(model|ncnn)\.bin$|params$|tnnmodel$/.test(name))
    .map((name) => ({ name, parts: [saved(`branches/${name}`)[0].subarray(0, HEAD_BYTES)] })),
  forms: ["binary", "text"],
  tokens: ["7767517", "<net ", "TFL3", "IMOD", "<html"],
  codes: ["INVALID_MODEL"],
  runs: 1500,
  read: (head) => chooseBackend(head, "model", undefined),
  check({ backend, format }, head) {
    assert.equal(backend.name, format.backends[0]);
    // Content decides before a name does, and naming the backend that was chosen changes nothing.
    assert.equal(chooseBackend(head, "model.onnx", backend.name).format, format);
  },
});

export const omHeaders = () => ({
  samples: [{}, { open: true }, { platform: "" }].map((options) => ({
    parts: [writeOm(negate(1), [], options).subarray(0, HEAD_BYTES)],
    size: writeOm(negate(1), [], options).length,
  })),
  forms: ["binary"],
  codes: ["INVALID_MODEL"],
  runs: 1000,
  read(bytes, { size }) {
    const file = {
      label: "a.om",
      head: bytes.subarray(0, HEAD_BYTES),
      size: bytes.length < HEAD_BYTES ? bytes.length : size,
    };
    return { file, header: readOmHeader(file) };
  },
  async check({ file, header }) {
    assert.ok(header.name.length <= 32 && header.platform.length <= 20 && header.kind !== undefined);
    if (await unlessRefused(["UNSUPPORTED"], () => checkOmFile(file))) assert.equal(header.encrypted, false);
  },
});

/** As ncnn reads it, word by word with scanf. */
function assertSafeForNcnn(text) {
  const [, counts, ...lines] = text.trimEnd().split("\n");
  const [made, used] = [new Set(), new Set()];
  for (const line of lines) {
    const [, , ins, outs, ...rest] = line.split(/[ \t\v\f]+/);
    for (const blob of rest.splice(0, Number(ins)))
      assert.ok(made.has(blob) && !used.has(blob) && used.add(blob), line);
    for (const blob of rest.splice(0, Number(outs))) assert.ok(!made.has(blob) && made.add(blob), line);
    for (const [, id] of ` ${rest.join(" ").replace(/="[^"]*"/g, "=text")}`.matchAll(/ (-?\d+)=/g))
      assert.ok((id >= 0 && id < 2 ** 31) || (id <= -23300 && id > -(2 ** 31)), line);
  }
  assert.equal(counts, `${lines.length} ${made.size}`);
}

export const ncnnParams = () => ({
  samples: saved("branches/model.ncnn.param", "fork/model.param"),
  forms: ["text"],
  tokens: [
    "Input",
    "Split",
    "InnerProduct",
    "Embed",
    "in0",
    "split.1",
    "0=1",
    "-1=1",
    "-23300=2,1,2",
    '3="a b"',
    '"a b"',
  ],
  codes: DAMAGED,
  runs: 3000,
  read: (bytes) => readParam(decodeText(bytes), undefined),
  check({ text }, input) {
    assertInProportion(text.length, input);
    assertSafeForNcnn(text);
    assert.equal(readParam(text, undefined).text, text);
  },
});

const wordsOf = (...integers) => Buffer.from(Int32Array.of(...integers).buffer);

/** Each number of the text must be the file's next word. The types, which are names there, are passed over. */
function assertSaysTheSame(text, input) {
  let at = 8;
  const next = (isFloat) => (isFloat ? input.readFloatLE((at += 4)) : input.readInt32LE((at += 4)));
  function expect(...numerals) {
    for (const numeral of numerals) {
      const [isFloat, largest] = [/e/.test(numeral), Math.fround(3.4028234e38)];
      const value = Math.min(Math.max(next(isFloat), -largest), largest);
      assert.ok(value === (isFloat ? Math.fround(numeral) : Number(numeral)), `${numeral} at byte ${at}`);
    }
  }
  for (const line of text.trimEnd().split("\n").slice(2)) {
    next();
    for (const word of line.match(/\d+="[^"]*"|\S+/g).slice(2)) {
      const [, id, quoted] = /^(\d+)="(.*)"$/.exec(word) ?? [];
      if (!id) expect(...word.split(/[=,]/));
      else {
        expect(-23400 - id, quoted.length);
        assert.equal(input.toString("latin1", at + 4, at + 4 + quoted.length), quoted);
        at += 4 * Math.ceil(quoted.length / 4);
      }
    }
    expect(-233);
  }
}

export const ncnnBinaryParams = () => ({
  samples: [
    ...saved("cases/ncnn-binary-param/model.param.bin"),
    // An Input, a Clip from -1 to infinity, an Eltwise with an array of floats, and a Reshape with a text.
    Buffer.concat([
      wordsOf(7767517, 4, 4, 16, 0, 1, 0, -233, 54, 1, 1, 0, 1, 0, 0xbf800000, 1, 0x7f800000, -233),
      wordsOf(10, 2, 1, 0, 1, 2, -23301, 2, 0x3f800000, 0x3f000000, -233, 27, 1, 1, 2, 3, -23406, 6),
      Buffer.from("-1, 0w\0\0"),
      wordsOf(-233),
    ]),
  ],
  forms: ["binary"],
  codes: [...DAMAGED, "UNSUPPORTED"],
  runs: 1000,
  read(bytes) {
    const text = textOfBinaryParam(bytes);
    return [text, readParam(text, undefined).text];
  },
  check([text, safe], input) {
    assertSaysTheSame(text, input);
    assertSafeForNcnn(safe);
  },
});

/** A bundle is always refused, so what is judged is the message, against the reader of whole archives. */
export const taskBundles = () => ({
  samples: [{ parts: ["detector.tflite", "geometry.binarypb", "TF_LITE_ENCODER"] }],
  forms: ["binary", "text"],
  tokens: ["task", "a.tflite", "PK"],
  codes: [],
  runs: 300,
  join: (names) => zip(Object.fromEntries(names.map((name) => [name.subarray(0, 1000), "bytes"]))),
  read: (bytes) => runTask(refuseTaskBundle(inMemory("a.task", [bytes]))).catch((error) => error),
  async check({ code, message }, input) {
    assert.equal(code, "INVALID_MODEL");
    assertUsefulMessage(message);
    // Only an archive whose directory has no stray entry is sure to be listed alike.
    if (input.toString("latin1").split("PK\x01\x02").length !== 4) return;
    const listing = async () => listZip((at, length) => input.subarray(at, at + length), input.length).keys();
    for (const name of await listing().catch(() => []))
      if (/^\w{1,50}\.\w+$/.test(name))
        assert.equal(message.includes(`"${name}"`), /\.(tflite|task)$|^TF_LITE/.test(name));
  },
});

export const tnnProtos = () => ({
  samples: saved("branches/model.tnnproto", "fork/model.tnnproto"),
  forms: ["text"],
  tokens: [",", ":", '"', "ReLU", "image"],
  codes: DAMAGED,
  runs: 2000,
  read: (bytes) => cleanProto(decodeText(bytes)),
  check(text, input) {
    assertInProportion(text.length, input);
    assert.match(text, /^("[^"\n,\0]*,"\n){5,}$/);
    assert.equal(cleanProto(text), text);
  },
});

export const paddlePrograms = () => ({
  samples: saved("branches/model.pdmodel", "fork/model.pdmodel"),
  forms: ["binary"],
  codes: DAMAGED,
  runs: 2000,
  read: readPaddleProgram,
  check({ inputs, outputs }, input) {
    const names = [...inputs, ...outputs].map(({ name }) => name);
    assert.ok(outputs.length > 0 && names.every((name) => !name.includes("\0")));
    assertInProportion(names.join().length, input, 1);
  },
});

export const paddleJson = () => ({
  ...paddlePrograms(),
  samples: saved("fork/inference.json", "cases/paddle-state/model.json"),
  forms: ["json", "binary"],
  runs: 500,
  read: readPaddleJson,
});

function externalNames(bytes, pieceSize) {
  const starts = Array.from({ length: Math.ceil(bytes.length / pieceSize) || 0 }, (_, at) => at * pieceSize);
  return externalFilesIn(...starts.map((at) => bytes.subarray(at, at + pieceSize)));
}

export const externalData = () => ({
  samples: ["w.bin", "data/权重.bin", "w".repeat(300)].map((location) => addWeights(ramp(2), location)),
  forms: ["binary"],
  codes: [],
  runs: 1000,
  read: (bytes) => externalNames(bytes, bytes.length),
  check(names, input) {
    assertInProportion(names.join("").length, input, 1);
    assert.deepEqual(externalNames(input, 1 + (input.length >> 2)), names);
  },
});

/** A secret remembers its last salt, so scrypt runs once. */
const openerOf = (secret) => (bytes) => runTask(decrypt(inMemory("a.enc", [bytes]), secret, "key"));

export const containers = () => ({
  samples: [CONTAINER],
  forms: ["binary"],
  codes: ["INVALID_MODEL"],
  runs: 2000,
  accepts: 0,
  read: openerOf(new Secret(KEY, "key")),
  check: (_, input) => assert.ok(input.equals(CONTAINER), "a changed container was opened"),
});

/** What someone who has the key can write. */
export async function containerLists() {
  const secret = new Secret(KEY, "key");
  const { key } = await runTask(secret.derive(CONTAINER.subarray(AT.salt, AT.nonce)));
  const entries = ["model", "weights", "external"].map((role, at) => ({ role, name: `${at}.bin`, size: at + 1 }));
  return {
    samples: [{ parts: [JSON.stringify(entries), "122333"] }, { parts: [JSON.stringify(entries.slice(0, 1)), "1"] }],
    forms: ["json"],
    tokens: ["model", "weights", "external", "role", "size"],
    codes: ["INVALID_MODEL"],
    runs: 1500,
    accepts: 0.02,
    join([list, files]) {
      const payload = Buffer.concat([new Uint8Array(Uint32Array.of(list.length).buffer), list, files]);
      const header = Buffer.from(CONTAINER.subarray(0, AT.payload));
      header.writeBigUInt64LE(BigInt(payload.length), AT.length);
      header.set(checksumOf(header), AT.checksum);
      const cipher = createCipheriv("aes-256-gcm", key, header.subarray(AT.nonce, AT.keyCheck)).setAAD(header);
      return Buffer.concat([header, cipher.update(payload), cipher.final(), cipher.getAuthTag()]);
    },
    read: openerOf(secret),
    check({ files, externalData }) {
      assert.deepEqual(
        files.map(({ role }) => role),
        ["model", "weights"].slice(0, files.length),
      );
      for (const { size, source } of [...files, ...externalData.map(([, file]) => file)])
        assert.ok(source.size === size);
    },
  };
}
