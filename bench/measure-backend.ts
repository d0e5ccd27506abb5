// Runs on one host: times one backend against a C loop on the same library, or against the vendor's Python binding.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { BackendName } from "../src/mod.ts";
import { bindLoop } from "./loop.ts";
import { startPython } from "./python.ts";
import { type Plan, type Samples, tenon, timeInTurns } from "./rounds.ts";

export interface BackendJob extends Plan {
  backend: BackendName;
  model: string;
  /** A compiled C loop for ResNet-18, or else a Python for the tiny model. */
  loop?: string;
  python?: string;
}

const { Interpreter, Tensor } = tenon;
const job: BackendJob = JSON.parse(process.argv[2]);
const model = await Interpreter.open(job.model, { backend: job.backend, threads: 1 });

async function againstLoop(compiled: string): Promise<Samples> {
  const [{ name, shape = [1, 3, 224, 224] }] = model.inputs;
  const values = Float32Array.from({ length: 3 * 224 * 224 }, (_, index) => Math.cos(index));
  const feeds = { [name]: Tensor.from(values, shape) };
  const output = model.outputs[0].name;
  model.setInput(0, feeds[name]);
  const loop = bindLoop(compiled);
  loop.open(model.placement.library, job.model, values);
  const samples = await timeInTurns(
    {
      c: (calls) => loop.run(calls),
      invokeSync() {
        model.invokeSync();
        return model.getOutput(0).data[0];
      },
      runSync: () => model.runSync(feeds)[output].data[0],
      run: async () => (await model.run(feeds))[output].data[0],
    },
    job,
  );
  loop.close();
  return samples;
}

async function againstPython(python: string): Promise<Samples> {
  const scratch = mkdtempSync(join(tmpdir(), "tenon-bench-"));
  const [image, skip] = Object.entries({ image: [1, 3, 13, 17], skip: [1, 6, 7, 9] }).map(([name, shape], index) => {
    const values = new Float32Array(new Uint8Array(readFileSync(join(dirname(job.model), `${name}.f32`))).buffer);
    const tensor = Tensor.from(values, shape).toLayout(model.inputs[index].layout ?? "NCHW");
    model.resizeInput(index, tensor.shape);
    writeFileSync(join(scratch, name), tensor.data);
    return tensor.data.slice();
  });
  const peer = startPython(python, "peer.py", job.backend, job.model, join(scratch, "image"), join(scratch, "skip"));
  const samples = await timeInTurns(
    {
      tenon(calls) {
        let sum = 0;
        for (let call = 0; call < calls; call++) {
          model.setInput(0, image);
          model.setInput(1, skip);
          model.invokeSync();
          sum = (model.getOutput(0).data[0] as number) + (model.getOutput(1).data[0] as number);
        }
        return sum;
      },
      python: (calls) => peer.ask(String(calls)),
    },
    job,
    1e-5,
  );
  peer.end();
  rmSync(scratch, { recursive: true });
  return samples;
}

const samples = await (job.loop ? againstLoop(job.loop) : againstPython(job.python as string));
await model.close();
console.log(JSON.stringify(samples));
