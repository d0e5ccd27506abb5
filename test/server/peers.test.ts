// The protocol against its real peers: NVIDIA's client, Seldon's server and nginx.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { toPlain } from "../../src/api/tensor/plain.ts";
import { Interpreter, Tensor } from "../../src/mod.ts";
import { assets } from "../support/assets.ts";
import { assertTensor, invalid, tenonError } from "../support/expect.ts";
import { until } from "../support/managers.ts";
import { accumulator, counter, counting, negate, sumAndDifference } from "../support/models.ts";
import { folderWith, root } from "../support/process.ts";
import { assertSame, identities, samplesOf } from "../support/samples.ts";
import { freePort, modelFlags, startMlserver, startPeer, startTenon } from "../support/servers.ts";
import { testWith } from "../support/test.ts";

testWith(["protocolPeers"], "tritonclient uses our server, and Prometheus's parser reads its metrics", async () => {
  const models = modelFlags({ ...identities(), pair: sumAndDifference("n", 2), modèle: negate(1) });
  const oddVersion = 'a"b\\n\nc';
  const flags = ["--model-version", "pair=7", "--model-version", `modèle=${oddVersion}`, "--max-batch", "pair=8"];
  await using server = await startTenon([...models, ...flags], { TENON_TOKEN: "s3cret" });
  const args = [join(root, "test/server/triton_client.py"), new URL(server.url).host, "s3cret", oddVersion];
  assert.equal((await promisify(execFile)(assets.protocolPeers, args)).stdout.trim(), "240");
});

testWith(["protocolPeers"], "tritonclient starts, continues and ends sequences", async () => {
  const config = JSON.stringify({ state: "auto", maxSequences: 4, maxSequenceIdleTime: 3000 });
  await using server = await startTenon([
    ...modelFlags({ sums: accumulator(1) }),
    "--config",
    config,
    "--instances",
    "2",
  ]);
  const args = [join(root, "test/server/triton_sequences.py"), new URL(server.url).host, "3"];
  assert.equal((await promisify(execFile)(assets.protocolPeers, args)).stdout.trim(), "done");
});

/** MLServer writes null for an infinity, as for NaN, and Python's ONNX Runtime ends a string at a NUL. */
function asPythonKeeps(value) {
  if (typeof value === "string") return value.split("\0")[0];
  return [Infinity, -Infinity].includes(value) ? Number.NaN : value;
}

testWith(["protocolPeers"], "our client uses MLServer, with metadata and without", async () => {
  const { bfloat16: _, ...byType } = identities();
  const tensors = (...names) => names.map((name) => ({ name, datatype: "FP32", shape: [-1, 2] }));
  await using server = await startMlserver({
    ...Object.fromEntries(Object.entries(byType).map(([dtype, data]) => [dtype, { data }])),
    "my pair": {
      data: sumAndDifference("n", 2),
      version: "v1",
      inputs: tensors("a", "b"),
      outputs: tensors("sum", "difference"),
    },
  });
  const connect = (name) => Interpreter.connect(`${server.url}/v2/models/${name}`);

  await using pair = await connect("my pair/versions/v1");
  assert.deepEqual([pair.placement.backend, pair.inputs[1].shape], ["mlserver", [-1, 2]]);
  assertTensor((await pair.run([Float32Array.of(5, 7), [1, 2]])).difference, [1, 2], [4, 5]);
  assert.deepEqual(Object.keys(await pair.run({ a: [1, 2], b: [3, 4] }, { outputs: ["sum"] })), ["sum"]);
  pair.setInput("a", [1, 2, 3, 4]);
  pair.setInput("b", [1, 1, 1, 1]);
  await pair.invoke();
  assertTensor(pair.getOutput("sum"), [2, 2], [2, 3, 4, 5]);

  for (const dtype of Object.keys(byType)) {
    await using model = await connect(dtype);
    assert.deepEqual(model.inputs, []);
    // Its NumPy codec cannot read an empty tensor of strings.
    for (const x of samplesOf(dtype).slice(0, dtype === "string" ? 2 : 3)) {
      const values = toPlain(x.data, dtype).map(asPythonKeeps);
      assertSame((await model.run({ x })).y, Tensor.from(values, x.shape, { dtype }));
    }
  }
  await assert.rejects((await connect("int8")).run({ z: Tensor.alloc("int8", [1]) }), invalid("400", "['x']"));
  await assert.rejects(connect("absent"), tenonError("INVALID_MODEL", "Model absent not found"));
});

/** With the config that the docs give, on other ports. */
async function startNginx(replicas) {
  const port = await freePort();
  const ports = { 8000: port, 8001: new URL(replicas[0].url).port, 8002: new URL(replicas[1].url).port };
  const [, documented] = /```nginx\n(.*?)```/s.exec(readFileSync(join(root, "docs/serving.md"), "utf8"));
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const folder = folderWith({
    "nginx.conf": `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
      http { access_log off; ${scratch.join(" ")} ${documented.replace(/\b800\d\b/g, (usual) => ports[usual])} }`,
  });
  const command = [assets.nginx, "-p", folder, "-e", "stderr", "-c", "nginx.conf"];
  return startPeer(command, `http://127.0.0.1:${port}/v2/health/ready`);
}

testWith(["nginx"], "behind nginx, one of two replicas stops under load and no request is lost", async () => {
  const flags = modelFlags({ counter: counter(), negate: negate("n") });
  await using first = await startTenon(flags);
  await using second = await startTenon(flags);
  await using nginx = await startNginx([first, second]);
  const large = await (await Interpreter.connect(`${nginx.url}/v2/models/negate`)).run([new Float32Array(1e6).fill(1)]);
  assert.equal(large.y.data[999_999], -1);

  const model = await Interpreter.connect(`${nginx.url}/v2/models/counter`);
  const failures = [];
  let [sent, answered, isOver] = [0, 0, false];
  const clients = Array.from({ length: 16 }, async () => {
    while (!isOver) {
      const start = sent++;
      await model
        .run(counting(1000, [start]))
        .then(({ y }) => assertTensor(y, [1], [start + 1000]))
        .catch((error) => failures.push(error.message));
      answered++;
    }
  });
  const completedBy = async ({ url }) =>
    Number(/"counter",outcome="completed"} (\d+)/.exec(await (await fetch(`${url}/metrics`)).text())[1]);
  try {
    await until(() => answered > 150);
    assert.ok((await completedBy(first)) > 30 && (await completedBy(second)) > 30);
    first.signal("SIGTERM");
    assert.equal((await first.ended).code, 0);
    const atStop = answered;
    await until(() => answered > atStop + 100);
  } finally {
    isOver = true;
    await Promise.all(clients);
  }
  assert.deepEqual(failures, []);
});
