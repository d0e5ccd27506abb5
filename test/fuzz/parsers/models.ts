// The parts of model files that TypeScript reads.
import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { readdirSync } from "node:fs";
import { checkOmFile, readOmHeader } from "../../../src/api/backends/ascend/header.ts";
import { chooseBackend } from "../../../src/api/backends/choice.ts";
import { readParam } from "../../../src/api/backends/ncnn/param.ts";
import { readPaddleJson } from "../../../src/api/backends/paddle/json.ts";
import { readPaddleProgram } from "../../../src/api/backends/paddle/program.ts";
import { cleanProto } from "../../../src/api/backends/tnn/descriptor.ts";
import { AT, checksumOf, decrypt, Secret } from "../../../src/api/model/container.ts";
import { HEAD_BYTES, inMemory } from "../../../src/api/model/source.ts";
import { runTask } from "../../../src/base/task.ts";
import { decodeText } from "../../../src/base/text.ts";
import { writeOm } from "../../api/backends/ascend/om-writer.ts";
import { addWeights, externalFilesIn, fixture, negate, ramp } from "../../support/models.ts";
import { assertInProportion, saved, unlessRefused } from "./fuzzer.ts";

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
