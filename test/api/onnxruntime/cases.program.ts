// Runs ONNX's node cases through onnxruntime-node's interface, on one side, and writes each one's outcome to a file.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { assets } from "../../support/assets.ts";
import { allSeen, outcomeOf, runtimeFor, withBits } from "../../support/onnx-peers.ts";
import { readValue } from "../../support/onnx-values.ts";

const [side, report] = process.argv.slice(2);
const { InferenceSession, Tensor, env } = await runtimeFor(side);
env.logLevel = "fatal";

async function runCase(folder) {
  const session = await InferenceSession.create(join(folder, "model.onnx"), { intraOpNumThreads: 1 });
  try {
    const { inputMetadata, outputMetadata } = session;
    const feeds = inputMetadata.map(({ name, isTensor }, index) => {
      if (!isTensor) throw new Error("The peer takes only tensors");
      const { dtype, data, shape } = readValue(join(folder, `test_data_set_0/input_${index}.pb`), {});
      return [name, withBits(new Tensor(dtype, data, shape))];
    });
    return { inputMetadata, outputMetadata, outputs: allSeen(await session.run(Object.fromEntries(feeds))) };
  } finally {
    await session.release();
  }
}

const outcomes = {};
for (const name of readdirSync(assets.nodeCases))
  outcomes[name] = await outcomeOf(() => runCase(join(assets.nodeCases, name)));
writeFileSync(report, JSON.stringify(outcomes));
