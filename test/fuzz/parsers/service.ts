// What a service answers. A real one's replies are recorded, and a TEST DOUBLE plays them back with edits.
// test/shim/remote/protocol.test.ts has the other direction.
import assert from "node:assert/strict";
import { join } from "node:path";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { pack } from "../../../src/api/tensor/packed.ts";
import { runTaskSync } from "../../../src/base/task.ts";
import {
  ERROR_CODES,
  HELD,
  SLOT_DIMS,
  SLOT_LENGTH,
  SLOT_RANK,
  SLOT_RESULT,
  SLOT_RESULT_SIZE,
  TABLE_HEADER,
} from "../../../src/ffi/abi.ts";
import { compiledModule } from "../../../src/ffi/compile.ts";
import { cString, host } from "../../../src/ffi/shim.ts";
import { Interpreter, log, Tensor } from "../../../src/mod.ts";
import { compileLibrary } from "../../support/compiler.ts";
import { negate } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { encode, KIND, RawClient } from "../../support/raw-client.ts";
import { REMOTE, startService } from "../../support/remote.ts";
import { assertInProportion } from "./fuzzer.ts";

const [REPLY, WRITE_TABLE, HOLD] = [64, 100, 101];
const MODEL = negate("n", 2);
const LOGS = `${JSON.stringify({ level: 1, message: "a warning" })}\n`;

async function record(libraryPath) {
  await using service = await startService();
  using client = new RawClient(service.socket);
  const welcome = `${JSON.stringify(client.greet())}\n`;
  for (const body of [`module\0${runTaskSync(compiledModule("onnx"))}\0`, `library\0${libraryPath}\0`])
    client.send({ kind: KIND.ADD_OPTION, body });
  const { text: init } = client.send({ kind: KIND.INIT });
  client.send({ kind: KIND.ADD_FILE, body: `\0${join(folderWith({ model: MODEL }), "model")}\0` });
  assert.equal(client.send({ kind: KIND.LOAD }).text, "");
  return [welcome, init, client.send({ kind: KIND.GET_MODEL_INFO }).text];
}

/** As an array, which the edits of JSON can take apart. */
const asArray = (lines) => `[${lines.trimEnd().replaceAll("\n", ",")}]`;

function asLines(part) {
  try {
    return JSON.parse(part.toString())
      .map((entry) => `${JSON.stringify(entry)}\n`)
      .join("");
  } catch {
    return part;
  }
}

function numbersOf(part) {
  try {
    return Float64Array.from(JSON.parse(part.toString()), Number);
  } catch {
    return new Float64Array(0);
  }
}

/** `result` is the output's state, its size in bytes, its rank and its dimensions. */
function scriptOf([welcome, init, info, logs, result, held]) {
  const numbers = numbersOf(result);
  const write = (field, from, to) => ({
    kind: WRITE_TABLE,
    first: 8 * (TABLE_HEADER + SLOT_LENGTH + field),
    body: new Uint8Array(numbers.slice(from, to).buffer),
  });
  const reply = (sequence, body) => ({ kind: REPLY, instance: 7, sequence, body });
  const messages = [
    reply(0, asLines(welcome)),
    reply(1, asLines(init)),
    reply(2, Buffer.concat([Buffer.from("\0"), Buffer.from(asLines(logs))])),
    reply(3, asLines(info)),
    ...[SLOT_RESULT, SLOT_RESULT_SIZE, SLOT_RANK].map((field, at) => write(field, at, at + 1)),
    write(SLOT_DIMS, 3, 40),
    { kind: HOLD, body: held },
    reply(4),
    reply(5),
    { kind: KIND.ENDED, body: "The worker exited with status 0" },
  ];
  return Buffer.concat(messages.map(encode));
}

export async function replies() {
  const call = (...parameters) => ({ parameters, result: "i32" });
  const double = host().open(compileLibrary(join(import.meta.dirname, "replay.c"), "-pthread"), {
    replay_start: call("buffer", "buffer", "i32"),
    replay_end: call(),
  });
  await using local = await Interpreter.open(MODEL);
  const config = { ...REMOTE, libraryPath: local.placement.library, remote: { socket: join(folderWith(), "s") } };
  const texts = [...(await record(config.libraryPath)), LOGS].map(asArray);
  const sampleOf = (output, data, ...shape) => ({
    parts: [
      ...texts.with(2, texts[2].replace(/("output".*)"kind":1,"dtype":0/, `$1${output}`)),
      JSON.stringify([HELD, data.length, shape.length, ...shape]),
      Buffer.concat([new Uint8Array(BigUint64Array.of(16n, BigInt(data.length)).buffer), data]),
    ],
  });
  log.toCallback(() => {});
  return {
    samples: [
      sampleOf('"kind":1,"dtype":0', new Uint8Array(8).fill(9), 1, 2),
      sampleOf('"kind":1,"dtype":13', pack(Tensor.from(["a", "é"], [1, 2]), { dtype: "string" })),
      sampleOf('"kind":2,"dtype":0', pack([new Map([[1n, 2]])], { dtype: "float32", keyDtype: "int64" })),
    ],
    forms: ["json", "binary"],
    tokens:
      "record graph input output more metadata custom device key value shape quantization layout property batchSteps".split(
        " ",
      ),
    // A service can give any code, and any words.
    hasOwnWords: false,
    codes: [...ERROR_CODES, "SERVICE_DIED"],
    runs: 800,
    join: scriptOf,
    async read(script) {
      assert.equal(double.replay_start(cString(config.remote.socket), script, script.length), 0);
      try {
        const model = await Interpreter.open(MODEL, config);
        try {
          return {
            ports: [...model.inputs, ...model.outputs],
            results: await model.run([Tensor.from([1, 2], [1, 2])]),
          };
        } finally {
          await model.close();
        }
      } finally {
        double.replay_end();
      }
    },
    check({ ports, results }, script) {
      for (const { name, dtype, shape = [] } of ports)
        assert.ok(
          typeof name === "string" &&
            DTYPES.includes(dtype) &&
            shape.every((dim) => Number.isInteger(dim) && dim >= -1),
        );
      for (const { data, shape } of Object.values(results)
        .flat(9)
        .filter((value) => value instanceof Tensor)) {
        assert.ok(
          shape.every((dim) => Number.isSafeInteger(dim) && dim >= 0),
          `${shape}`,
        );
        assert.equal(
          data.length,
          shape.reduce((count, dim) => count * dim, 1),
        );
        assertInProportion(data.length, script);
      }
    },
    [Symbol.asyncDispose]: async () => log.toStderr(),
  };
}
