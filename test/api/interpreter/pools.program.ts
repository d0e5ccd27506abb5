// usage: BACKEND FILE SHAPES, which serve where the model leaves an input's shape open.
// Prints what a model's default threads do, beside one thread.
import { readdirSync, readFileSync } from "node:fs";
import { Interpreter, Tensor } from "../../../src/mod.ts";

const [backend, file, shapes] = [process.argv[2], process.argv[3], JSON.parse(process.argv[4])];

function nameOf(task) {
  try {
    return readFileSync(`/proc/self/task/${task}/comm`, "utf8");
  } catch {
    return "a thread that has just ended";
  }
}

/** A vendor's threads keep the name of the one that started them. The host's name themselves, once they first run. */
function countThreads() {
  const tasks = readdirSync("/proc/self/task");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  return tasks.filter((task) => nameOf(task) === nameOf(process.pid)).length;
}

function runWith(config) {
  using model = Interpreter.openSync(file, { backend, implementation: "local", ...config });
  const feeds = model.inputs.map((input, index) => {
    const shape = input.shape?.every((size) => size > 0) ? input.shape : shapes[index];
    const length = shape.reduce((a, b) => a * b);
    return Tensor.from(
      Float32Array.from({ length }, (_, at) => Math.sin(at)),
      shape,
    );
  });
  const [output] = Object.values(model.runSync(feeds));
  return { values: [...output.data], threads: countThreads() };
}

const before = countThreads();
const [alone, usual] = [runWith({ threads: 1 }), runWith({})];
const { threads } = [1, 2, 3].map(() => runWith({})).at(-1);
console.log(
  JSON.stringify({
    withOne: alone.threads - before,
    added: usual.threads - alone.threads,
    leaked: threads - usual.threads,
    difference: usual.values.reduce((most, value, at) => Math.max(most, Math.abs(value - alone.values[at])), 0),
  }),
);
