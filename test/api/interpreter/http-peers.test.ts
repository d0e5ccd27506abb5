// `Interpreter.connect` against NVIDIA's real Triton and KServe's real server. server/peers.test.ts has MLServer.
import assert from "node:assert/strict";
import { MAX_VALUES } from "../../../src/api/protocol/json.ts";
import { DATATYPES } from "../../../src/api/protocol/values.ts";
import { DTYPES } from "../../../src/api/tensor/dtype.ts";
import { Interpreter, Tensor } from "../../../src/mod.ts";
import { EFFORT } from "../../support/effort.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { identity } from "../../support/models.ts";
import { startKserve, startTriton } from "../../support/peers/start.ts";
import { assertSame, samplesOf } from "../../support/samples.ts";
import { listenWith, startMlserver } from "../../support/servers.ts";
import { testWith } from "../../support/test.ts";

const connect = ({ url }, name) => Interpreter.connect(`${url}/v2/models/${name}`);

/** Passes on only the models' routes, so that a client cannot ask what the server is. */
const gatewayTo = (server) =>
  listenWith(async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === "/v2") return new Response("", { status: 404 });
    const headers = [...request.headers].filter(([name]) => /^(content-type|accept-encoding|inference-)/.test(name));
    const body = request.method === "POST" ? await request.arrayBuffer() : undefined;
    return fetch(server.url + pathname, { method: request.method, headers, body });
  });

async function assertEchoesBytes(count, echo) {
  const x = Tensor.alloc("uint8", [1, count]);
  Buffer.from(x.data.buffer, x.data.byteOffset, count).fill("thirteen long");
  assert.equal(Buffer.compare((await echo(x)).data, x.data), 0);
}

function tritonPort(role, name, dtype, dims) {
  const type = dtype === "string" ? "STRING" : DATATYPES[dtype];
  return `${role} { name: "${name}" data_type: TYPE_${type} dims: [${dims}] ${role === "input" ? "optional: true" : ""} }`;
}

testWith(["triton"], "our client uses Triton: every dtype, large tensors, batches, versions and errors", async () => {
  await using server = await startTriton({
    echo: DTYPES.flatMap((dtype) => [
      tritonPort("input", `x_${dtype}`, dtype, [-1, -1]),
      tritonPort("output", `y_${dtype}`, dtype, [-1, -1]),
    ]).join(" "),
    // The delay is never reached, so a batch runs only once it is full.
    batched: `max_batch_size: 4 version_policy { all {} }
      dynamic_batching { preferred_batch_size: 4 max_queue_delay_microseconds: 600000000 }
      ${tritonPort("input", "x", "float32", [2])} ${tritonPort("input", "fail", "bool", [1])}
      ${tritonPort("output", "y", "float32", [2])}
      ${["version", "runs", "batch"].map((name) => tritonPort("output", name, "int32", [1])).join(" ")}`,
  });
  using gateway = await gatewayTo(server);

  await using model = await connect(server, "echo");
  assert.deepEqual([model.placement.backend, model.placement.version], ["python", "2.51.0"]);
  assert.deepEqual(
    model.inputs.map(({ dtype, shape }) => [dtype, shape]),
    DTYPES.map((dtype) => [dtype, [-1, -1]]),
  );
  const none = Object.fromEntries(model.inputs.map(({ name }) => [name, null]));
  const echoOn = (target) => async (x) => (await target.run({ ...none, [`x_${x.dtype}`]: x }))[`y_${x.dtype}`];
  const [echo, echoBehindGateway] = [echoOn(model), echoOn(await connect(gateway, "echo"))];
  // Triton has no scalars.
  for (const x of DTYPES.flatMap(samplesOf).filter(({ shape }) => shape.length > 0)) assertSame(await echo(x), x);
  const all = await model.run(DTYPES.map((dtype) => samplesOf(dtype)[0]));
  for (const dtype of DTYPES) assertSame(all[`y_${dtype}`], samplesOf(dtype)[0]);
  for (const [x] of ["float16", "bfloat16", "int64", "string"].map(samplesOf))
    assertSame(await echoBehindGateway(x), x);
  for (const each of [echo, echoBehindGateway]) await assertEchoesBytes(MAX_VALUES + 1, each);

  await using batched = await connect(server, "batched");
  assert.deepEqual(batched.inputs[0].shape, [-1, 2]);
  const rows = await Promise.all([0, 1, 2, 3].map((row) => batched.run({ x: [row, -row - 1], fail: null })));
  for (const [row, { y, batch, version }] of rows.entries()) {
    assertTensor(y, [1, 2], [row, -row - 1]);
    assert.deepEqual([batch.data[0], version.data[0]], [4, 2]);
  }
  const full = { x: [1, 2, 3, 4, 5, 6, 7, 8], fail: null };
  const fromFirst = await (await connect(server, "batched/versions/1")).run(full, { outputs: ["version"] });
  assert.deepEqual([Object.keys(fromFirst), fromFirst.version.data[0]], [["version"], 1]);

  await assert.rejects(batched.run({ ...full, x: new Float32Array(10) }), invalid("batch-size must be <= 4"));
  const failing = batched.run({ ...full, fail: [true, true, true, true] });
  await assert.rejects(failing, tenonError("BACKEND_FAILED", "the model gave up"));
  const { y, runs } = await batched.run(full);
  assertTensor(y, [4, 2], full.x);
  assert.equal(runs.data[0], rows.length + 2);
  for (const name of ["absent", "batched/versions/3", "echo/versions/1"])
    await assert.rejects(connect(server, name), tenonError("INVALID_MODEL", "unknown model"));
});

testWith(
  ["kserve"],
  "our client uses KServe, with binary data that it does not list, and runs nothing twice",
  async () => {
    const matrix = (name) => [{ name, datatype: "FP16", shape: [-1, 2] }];
    await using server = await startKserve({
      echo: {},
      failing: {},
      described: { inputs: matrix("x"), outputs: matrix("y") },
    });
    using gateway = await gatewayTo(server);
    assert.deepEqual((await (await fetch(`${server.url}/v2`)).json()).extensions, ["model_repository_extension"]);

    let sent = 0;
    const echoOn = (model) => async (x) => {
      const { y, runs } = await model.run({ x });
      assert.equal(runs.data[0], ++sent);
      return y;
    };
    await using model = await connect(server, "echo");
    assert.deepEqual([model.placement.backend, model.placement.version, model.inputs], ["kserve", "0.21.0", []]);
    const [echo, echoBehindGateway] = [echoOn(model), echoOn(await connect(gateway, "echo"))];
    for (const x of DTYPES.filter((dtype) => dtype !== "bfloat16").flatMap(samplesOf))
      for (const each of [echo, echoBehindGateway]) assertSame(await each(x), x);
    // KServe makes a Python object of each value, which takes seconds for more than JSON can carry.
    await assertEchoesBytes(EFFORT < 1 ? 1e6 : MAX_VALUES + 1, echo);

    await using described = await connect(server, "described");
    described.setInput("x", Tensor.from([0.5, 1, 2, 4, 8, -16], [3, 2], { dtype: "float16" }));
    await described.invoke();
    assertSame(described.getOutput("y"), described.getInput("x"));

    const [x] = samplesOf("float16");
    await assert.rejects(model.run({ x: samplesOf("bfloat16")[0] }), invalid("invalid datatype"));
    await assert.rejects(model.run({ z: x }), invalid("x is missing"));
    await assert.rejects(model.run({ x }, { outputs: ["w"] }), invalid("Unexpected inference output 'w'"));
    // The invoke reached a model, and so did the last two failures.
    sent += 3;
    // KServe closes the connection after each of these.
    await using failing = await connect(server, "failing");
    for (let round = 0; round < 10; round++) {
      await assert.rejects(failing.run({ x }), tenonError("BACKEND_FAILED", "gave up"));
      sent++;
      await echo(x);
    }
    await assert.rejects(connect(server, "absent"), tenonError("INVALID_MODEL", "does not exist"));
    await assert.rejects(connect(server, "echo/versions/1"), tenonError("UNSUPPORTED", "versioning"));
  },
);

testWith(["protocolPeers"], "behind a gateway, MLServer still gets float16 as JSON", async () => {
  await using server = await startMlserver({ half: { data: identity({ dtype: "float16" }) } });
  using gateway = await gatewayTo(server);
  const x = Tensor.from([0.1, -2], [2], { dtype: "float16" });
  assertSame((await (await connect(gateway, "half")).run({ x })).y, x);
});
