// usage: BACKEND FILE SHAPE. Prints what a model's default threads do, beside one thread.
import { readdirSync, readFileSync } from "node:fs";
import { Interpreter, Tensor } from "../../../src/mod.ts";

const [backend, file, shape] = [process.argv[2], process.argv[3], JSON.parse(process.argv[4])];

function nameOf(task) {
  try {
    return readFileSync(`/proc/self/task/${task}/comm`, "utf8");
  } catch {
    return "a thread that has just ended";
  }
}

/** A vendor's threads keep the name of the one that started them, and the host names its own. */
const countThreads = () => readdirSync("/proc/self/task").filter((task) => nameOf(task) === nameOf(process.pid)).length;

function runWith(config) {
  using model = Interpreter.openSync(file, { backend, implementation: "local", ...config });
  const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => Math.sin(at));
  const [output] = Object.values(model.runSync([Tensor.from(values, shape)]));
  return { values: [...output.data], threads: countThreads() };
}

const [alone, usual] = [runWith({ threads: 1 }), runWith({})];
const { threads } = [1, 2, 3].map(() => runWith({})).at(-1);
console.log(
  JSON.stringify({
    added: usual.threads - alone.threads,
    leaked: threads - usual.threads,
    difference: usual.values.reduce((most, value, at) => Math.max(most, Math.abs(value - alone.values[at])), 0),
  }),
);
