// Runs where there is only `fetch`: under Deno with no other permission, and bundled in a browser.
import { Interpreter, Tensor } from "../../src/client.ts";

export async function useServer(url, headers) {
  const pair = await Interpreter.connect(`${url}/v2/models/pair`, { headers, timeout: 20_000 });
  const a = Tensor.from(new Float32Array(4096).fill(3), [2048, 2]);
  const { sum } = await pair.run({ a, b: a.cast("int8").cast("float32") }, { timeout: 20_000 });
  const text = await Interpreter.connect(`${url}/v2/models/string`, { headers });
  text.setInput("x", Tensor.from(["é😀"], [1]));
  await text.invoke();
  const image = Tensor.from(
    Float32Array.from({ length: 4096 }, (_, at) => at % 100),
    [1, 4, 32, 32],
  );
  const steps = { scale: 0.5, zeroPoint: 3 };
  const converted = image.toLayout("NHWC").quantize("uint8", steps).dequantize(steps);
  const failures = await Promise.allSettled([(async () => sum.address)(), pair.run({ a, b: a }, { aipp: {} })]);
  await pair.close();
  return {
    sum: [sum.shape, sum.data[4095]],
    text: text.getOutput("y").data,
    converted: [...converted.data.subarray(0, 5)],
    failures: failures.map(({ reason }) => reason?.code),
  };
}

if (import.meta.main) console.log(JSON.stringify(await useServer(Deno.args[0])));
