// The service's protocol, spoken wrongly on purpose. The fuzzed model is a TEST DOUBLE that reads all of its input.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { SLOT_LENGTH } from "../../../src/ffi/abi.ts";
import { Interpreter } from "../../../src/mod.ts";
import { replies } from "../../fuzz/parsers/service.ts";
import { double } from "../../support/double.ts";
import { repeats } from "../../support/effort.ts";
import { assertTensor, PROPERTY, tenonError } from "../../support/expect.ts";
import { until } from "../../support/managers.ts";
import { negate, ramp } from "../../support/models.ts";
import { folderWith } from "../../support/process.ts";
import { encode, HELLO, KIND, RawClient } from "../../support/raw-client.ts";
import { holdingsOf, isAlive, REMOTE, startService, testOnLinux } from "../../support/remote.ts";

const [FILE, TABLE, INPUT, OUTPUT] = [1, 2, 3, 4];
const REGION_BYTES = 16_384;
const numRuns = repeats(300);

/** One that copies `count` floats from the input's region to the output's. */
function tableFor(count) {
  const table = new Float64Array(1 + 2 * SLOT_LENGTH);
  table.set([1, INPUT, 0, 4 * count, 0, 0, 0, 0, 1, count], 1);
  table.set([2, OUTPUT, 0, REGION_BYTES], 1 + SLOT_LENGTH);
  return table;
}

function loadDouble(client) {
  const [bytes, { libraryPath }] = double();
  for (const body of [`library\0${libraryPath}\0`, `module\0${libraryPath}\0`])
    client.send({ kind: KIND.ADD_OPTION, body });
  assert.equal(client.send({ kind: KIND.INIT }).status, 0);
  client.addRegion(FILE, 100).write(bytes);
  client.send({ kind: KIND.ADD_FILE, first: FILE, second: bytes.length, body: "\0\0" });
  assert.deepEqual(client.send({ kind: KIND.LOAD }).text, "");
  const [table, input, output] = [TABLE, INPUT, OUTPUT].map((id) => client.addRegion(id, REGION_BYTES));
  client.send({ kind: KIND.SET_SLOT_TABLE, first: TABLE });
  table.write(tableFor(3));
  return { table, input, output };
}

/** Runs `action` beside an honest client, which must not notice, and requires that nothing of it is left. */
async function besideHonestClient(action) {
  await using service = await startService();
  await using model = await Interpreter.open(negate(1), service.config);
  const before = holdingsOf(service.pid);
  await action(service);
  assertTensor(model.runSync([Float32Array.of(2)]).y, [1], [-2]);
  await until(() => holdingsOf(service.pid).sockets <= before.sockets);
  await model.close();
  assert.doesNotMatch((await service.stop()).stderr, /SIG|Sanitizer|runtime error/);
}

testOnLinux(
  "with the test double: FUSED_RUN is used only if both offer it, and steps give the same answer",
  async () => {
    for (const [flags, offered, agreed] of [
      [[], 1, 1],
      [[], 0xfffe, 0],
      [["--stepwise"], 1, 0],
    ]) {
      await using service = await startService(flags);
      using client = new RawClient(service.socket);
      assert.equal(client.greet({ flags: offered }).capabilities, agreed);
      const { input, output } = loadDouble(client);
      assert.match(client.send({ kind: KIND.GET_MODEL_INFO }).text, /"shapeless"/);
      input.write(ramp(3, 1));
      for (const kind of [KIND.SET_INPUT, KIND.INVOKE, KIND.GET_OUTPUT]) assert.equal(client.send({ kind }).status, 0);
      assert.deepEqual([...output.read(new Float32Array(4))], [1, 2, 3, 0]);
      assert.equal(client.send({ kind: KIND.RUN })?.status, agreed ? 0 : undefined);
      assert.match(client.leave().text, agreed ? /status 0/ : /FUSED_RUN was not agreed/);
    }
  },
);

testOnLinux("with the test double: each broken rule is named", () =>
  besideHonestClient(({ socket }) => {
    let stale = 0n;
    const breaches = [
      [(client) => (stale = client.instance), /status 0/],
      [(client) => client.send({ kind: KIND.RUN, instance: stale }), /another instance/],
      [(client) => client.send({ kind: KIND.RUN, sequence: 2 }), /out of sequence/],
      [(client) => client.send({ kind: KIND.ADD_OPTION, size: 262_145 }), /too long/],
      [(client) => client.send({ kind: KIND.ADD_OPTION, body: "one\0" }), /two texts/],
      [(client) => client.send({ kind: KIND.ADD_FILE, first: FILE, second: 101, body: "\0\0" }), /outside its region/],
      [
        (client) => client.send({ kind: KIND.ADD_REGION, first: 9, second: 9 }, client.memory(8).descriptor),
        /too small/,
      ],
      [
        (client) => client.send({ kind: KIND.ADD_REGION, first: 9, second: 8 }, client.memory(8, false).descriptor),
        /can shrink/,
      ],
      [(client) => client.send({ kind: KIND.SET_SLOT_TABLE, first: FILE }), /does not fit/],
    ];
    for (const [breach, words] of breaches) {
      using client = new RawClient(socket);
      client.greet();
      loadDouble(client);
      breach(client);
      assert.match(client.leave().text, words);
    }

    using client = new RawClient(socket);
    client.greet();
    const { table } = loadDouble(client);
    table.write(tableFor(REGION_BYTES / 4 + 1));
    assert.match(client.send({ kind: KIND.RUN }).text, /outside its block/);
    table.write(tableFor(3).fill(0, 2, 3).fill(4096, 3, 4));
    assert.match(client.send({ kind: KIND.RUN }).text, /host memory/);

    using newer = new RawClient(socket);
    assert.equal(newer.greet({ second: 2n << 32n }), undefined);
    assert.match(newer.ending().text, /version 1\.\d+ of the protocol, and the client 2\.0/);
  }),
);

const number = fc.oneof(
  { weight: 4, arbitrary: fc.integer({ min: 0, max: 5 }) },
  fc.constantFrom(99, 100, 101, REGION_BYTES, REGION_BYTES + 1, 2 ** 31, 2 ** 32 + 3, 2n ** 63n, 2n ** 64n - 1n),
);
const body = fc.oneof(fc.constantFrom("", "\0\0", "a\0b\0", "\0"), fc.uint8Array({ maxLength: 60 }));
const kind = fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...Object.values(KIND)) }, fc.nat(65_535));

testOnLinux("no bytes on a control socket crash the service, or disturb another client", () =>
  besideHonestClient(({ socket }) => {
    const message = fc.record(
      { kind, flags: fc.nat(65_535), first: number, second: number, body, size: fc.nat() },
      { requiredKeys: ["kind"] },
    );
    const bytes = fc.oneof(message.map(encode), fc.uint8Array({ maxLength: 99 }), fc.constant(encode(HELLO)));
    fc.assert(
      fc.property(fc.boolean(), fc.array(fc.tuple(bytes, fc.nat(4)), { maxLength: 5 }), (greets, pieces) => {
        using client = new RawClient(socket);
        if (greets) client.greet();
        for (const [piece, copies] of pieces)
          client.sendBytes(client.control, piece, client.memory(8).descriptor, copies);
        assert.doesNotMatch(client.leave()?.text ?? "", /SIG/);
      }),
      { ...PROPERTY, numRuns },
    );
  }),
);

testOnLinux("with the test double: no message or slot table crashes a worker", () =>
  besideHonestClient(({ socket }) => {
    const value = fc.oneof(
      number.map(Number),
      fc.constantFrom(-1, 0.5, 12, 4096, Number.NaN, Number.POSITIVE_INFINITY),
    );
    const field = fc.tuple(fc.nat(1), fc.nat(9)).map(([slot, at]) => 1 + slot * SLOT_LENGTH + at);
    const step = fc.oneof(
      fc.record({
        message: fc.record({ kind, first: number, second: number, body }),
        memory: fc.option(fc.nat(20_000)),
      }),
      fc.record({
        count: fc.constantFrom(0, 3, 4096, 4097),
        changes: fc.array(fc.tuple(field, value), { maxLength: 3 }),
      }),
    );
    const outcomes = new Set();
    fc.assert(
      fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
        using client = new RawClient(socket);
        client.greet();
        const { table } = loadDouble(client);
        for (const { message, memory, count, changes } of steps) {
          if (message) {
            // The double itself assumes a file in memory, which its descriptor would see to.
            if (message.kind !== KIND.LOAD)
              client.send(message, memory === null ? -1 : client.memory(memory).descriptor);
            continue;
          }
          table.write(Object.assign(tableFor(count), Object.fromEntries(changes)));
          outcomes.add(client.send({ kind: KIND.RUN })?.status);
        }
        assert.match(client.leave().text, /exited with status [03]/);
      }),
      { ...PROPERTY, numRuns },
    );
    assert.ok([0, 1, undefined].every((outcome) => outcomes.has(outcome)));
  }),
);

testOnLinux("a client has 15 s for its first heartbeat, and 2 s for each later one", async () => {
  await using service = await startService();
  const secondsUntilDropped = async (beats) => {
    using client = new RawClient(service.socket);
    const start = performance.now();
    const { pid } = client.greet();
    if (beats) client.sendBytes(client.control, encode({ kind: KIND.HEARTBEAT }));
    await until(() => !isAlive(pid));
    assert.match(client.ending().text, /no heartbeats/);
    return (performance.now() - start) / 1000;
  };
  const [silent, beating] = await Promise.all([false, true].map(secondsUntilDropped));
  assert.ok(silent > 14.5 && beating > 1.5 && beating < 14, `${silent} and ${beating}`);
});

testOnLinux("a client refuses what is not a service", async () => {
  for (const answer of ["HTTP/1.1 400 Bad Request\r\n".repeat(3), encode({ kind: 99 }), ""]) {
    const socket = join(folderWith(), "s");
    const server = createServer((client) =>
      client
        .resume()
        .on("error", () => {})
        .end(answer),
    ).listen(socket);
    await once(server, "listening");
    await assert.rejects(
      Interpreter.open(negate(1), { ...REMOTE, remote: { socket } }),
      tenonError("SERVICE_DIED", answer ? "protocol" : "gone"),
    );
    server.close();
  }
});

testOnLinux("with a test double of a service: a reply that makes no sense is an error that says so", async () => {
  await using service = await replies();
  const [WELCOME, LIBRARY, MODEL, RESULT] = [0, 1, 2, 4];
  const faults = [
    [WELCOME, /.*/, "[]", "SERVICE_DIED", "not a welcome"],
    [LIBRARY, /.*/, "[null]", "SERVICE_DIED", "record 1 is malformed"],
    [LIBRARY, /.*/, "[]", "UNSUPPORTED", "provider for the cpu"],
    [MODEL, '"graph"', '"more"', "SERVICE_DIED", "record 1 is malformed"],
    [MODEL, /{.*?},/, "", "SERVICE_DIED", "out of order"],
    [MODEL, '"dtype":0', '"dtype":14', "SERVICE_DIED", "is malformed"],
    [MODEL, /("output".*"optional":)false/, "$1true", "BACKEND_FAILED", "damaged"],
    [RESULT, /.*/, "[2,8,2,9,2]", "SERVICE_DIED", "output 0 disagree"],
    [RESULT, /.*/, "[0]", "SERVICE_DIED", "output 0 disagree"],
  ];
  const [{ parts }] = service.samples;
  for (const [at, before, after, code, words] of faults) {
    const script = service.join(parts.with(at, parts[at].replace(before, after)));
    await assert.rejects(service.read(script), tenonError(code, words));
  }
});
