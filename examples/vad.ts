// Finds the speech in a WAV file with Silero VAD, a recurrent model whose state stays in native memory.
import { Interpreter, Tensor } from "tenon";
import { program } from "./support/program.ts";
import { readWav } from "./support/wav.ts";

const USAGE = "npm run vad -- --model silero_vad.onnx FILE.wav";
const RATE = 16_000;
/** A run takes a frame of 32 ms, after the end of the frame before. */
const [FRAME, OVERLAP] = [512, 64];
/** Speech starts at the first probability and ends under the second, so that it does not flicker. */
const [STARTS, ENDS] = [0.5, 0.35];
/** In seconds. A shorter pause does not split the speech. */
const SHORTEST_PAUSE = 0.1;

async function* speechProbabilities(model: Interpreter, samples: Float32Array): AsyncGenerator<number> {
  using input = Tensor.alloc("float32", [1, OVERLAP + FRAME]);
  using sr = Tensor.from([RATE], [], { dtype: "int64" });
  for (let start = 0; start < samples.length; start += FRAME) {
    input.data.copyWithin(0, FRAME).fill(0, OVERLAP);
    input.data.set(samples.subarray(start, start + FRAME), OVERLAP);
    const { output } = await model.run<{ output: Tensor<"float32"> }>({ input, sr });
    yield output.data[0];
  }
}

await program(USAGE, ["model"], async (flags, [file]) => {
  if (!flags.model || !file)
    throw new Error(`Usage: ${USAGE}\nPyPI's package silero-vad has the model, as silero_vad/data/silero_vad.onnx`);
  const samples = readWav(file, RATE);
  await using model = await Interpreter.open(flags.model, { state: { state: "stateN" }, threads: 1 });

  const spans: { start: number; end: number }[] = [];
  let [frame, isSpeech] = [0, false];
  for await (const probability of speechProbabilities(model, samples)) {
    const [start, end] = [(frame * FRAME) / RATE, Math.min(++frame * FRAME, samples.length) / RATE];
    isSpeech = probability >= (isSpeech ? ENDS : STARTS);
    if (!isSpeech) continue;
    const last = spans.at(-1);
    if (last && start - last.end < SHORTEST_PAUSE) last.end = end;
    else spans.push({ start, end });
  }

  for (const { start, end } of spans) console.log(`${start.toFixed(2)} to ${end.toFixed(2)} s`);
  if (spans.length === 0) console.log("No speech");
});
