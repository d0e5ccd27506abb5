// The same programs, on onnxruntime-node and on tenon/onnxruntime.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, runScript } from "../../support/process.ts";
import { testWith } from "../../support/test.ts";

function onBoth(program) {
  return Promise.all(
    ["peer", "tenon"].map(async (side) => {
      const report = join(folderWith(), "report.json");
      const { code, stderr } = await runScript(`test/api/onnxruntime/${program}.program.ts`, [side, report]);
      assert.equal(code, 0, `${side}: ${stderr}`);
      return { found: JSON.parse(readFileSync(report, "utf8")), stderr };
    }),
  );
}

testWith(["onnxPeers"], "each form of the interface gives the peer's results, or its class of error", async () => {
  const [{ found: peer }, { found: tenon }] = await onBoth("forms");
  for (const name in peer) assert.deepEqual({ [name]: tenon[name] }, { [name]: peer[name] });
  // So that two failures of the program itself cannot pass for agreement.
  assert.deepEqual(
    Object.keys(peer).filter((name) => name.includes("bad:") !== "throws" in peer[name]),
    [],
  );
});

testWith(
  ["onnxPeers", "nodeCases"],
  "every ONNX node case that the peer runs gives the same metadata and bits",
  async () => {
    const [{ found: peer }, { found: tenon }] = await onBoth("cases");
    // These draw numbers with no seed.
    const names = Object.keys(peer).filter((name) => peer[name].value && !name.includes("bernoulli"));
    for (const name of names) assert.deepEqual({ [name]: tenon[name] }, { [name]: peer[name] });
    assert.ok(names.length > 850, `only ${names.length} ran`);
  },
);

testWith(
  ["onnxPeers", "miniLm", "miniLmQuantized"],
  "transformers.js gives the same vectors and tokens after the one import, and timers fire during its runs",
  async () => {
    const [{ found: peer }, { found: tenon, stderr }] = await onBoth("transformers");
    assert.deepEqual(tenon.results, peer.results);
    const { fp32, q8, cache, tokens } = tenon.results;
    assert.deepEqual([fp32.dims, q8.dims, cache.type, cache.dims], [[3, 384], [3, 384], "float16", [1, 1, 14, 6]]);
    assert.notEqual(fp32.data, q8.data);
    assert.ok(new Set(tokens.slice(3)).size > 2, `the decoder gave ${tokens}`);
    assert.deepEqual(
      [tenon.backends, tenon.hasPeerLoaded, peer.hasPeerLoaded, stderr],
      [["onnx", "onnx"], false, true, ""],
    );
    assert.ok(tenon.ticksInRuns > 10, `${tenon.ticksInRuns} ticks, and the peer's ${peer.ticksInRuns}`);
  },
);
