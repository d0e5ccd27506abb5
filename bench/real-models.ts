// The real models that the benchmark runs, and their inputs.

export interface Input {
  readonly type: "float32" | "int64";
  readonly data: Float32Array | BigInt64Array;
  readonly dims: number[];
}

export interface RealModel {
  readonly title: string;
  /** This test asset is the model, or the folder that has `file`. */
  readonly asset: string;
  readonly file?: string;
  inputs(): Record<string, Input>;
  /** The model is recurrent, and this output is that input of the next run. */
  readonly state?: { readonly input: string; readonly output: string };
}

function floats(dims: number[], valueAt: (at: number) => number): Input {
  const data = new Float32Array(dims.reduce((a, b) => a * b)).map((_, at) => valueAt(at));
  return { type: "float32", data, dims };
}

function integers(dims: number[], valueAt: (at: number) => number): Input {
  const data = new BigInt64Array(dims.reduce((a, b) => a * b, 1)).map((_, at) => BigInt(valueAt(at)));
  return { type: "int64", data, dims };
}

/** A hum of 125 Hz and its overtones, at 16 kHz. */
const sound = (samples: number, loudness: number) =>
  floats([1, samples], (at) => loudness * (((at % 128) / 64 - 1) * 0.8 + 0.2 * Math.cos(at * at)));

/** Rows of dark letters on white, each an E or an H. A blank picture would give the text networks nothing to disagree on. */
function page(...dims: [batch: number, channels: number, height: number, width: number]): Input {
  const [, , height, width] = dims;
  return floats(dims, (at) => {
    const [column, row] = [at % width, Math.floor(at / width) % height];
    const [x, y, isE] = [(column % 24) - 4, (row % 48) - 10, column % 72 < 24];
    if (x < 0 || x >= 18 || y < 0 || y >= 28) return 1;
    return x < 4 || (y >= 12 && y < 16) || (isE ? y < 4 || y >= 24 : x >= 14) ? -1 : 1;
  });
}

const zoo = (name: string) => ({ asset: "zooOnnx", file: `onnx/${name}.onnx` });
const SENTENCE = [1, 32];

/** Each key is the word that chooses the model. */
export const REAL_MODELS: Record<string, RealModel> = {
  silero: {
    title: "Silero VAD",
    ...zoo("silero_vad"),
    inputs: () => ({ input: sound(576, 0.3), state: floats([2, 1, 128], () => 0), sr: integers([], () => 16_000) }),
    state: { input: "state", output: "stateN" },
  },
  spectrogram: {
    title: "openWakeWord, spectrogram",
    ...zoo("oww_melspectrogram"),
    inputs: () => ({ input: sound(1760, 10_000) }),
  },
  wakeword: {
    title: "openWakeWord, wake word",
    ...zoo("oww_hey_jarvis"),
    inputs: () => ({ "x.1": floats([1, 16, 96], (at) => 10 * Math.cos(at)) }),
  },
  det: {
    title: "PP-OCR, detection",
    ...zoo("ch_PP-OCRv4_det_infer"),
    inputs: () => ({ x: page(1, 3, 160, 192) }),
  },
  cls: {
    title: "PP-OCR, direction",
    ...zoo("ch_ppocr_mobile_v2.0_cls_infer"),
    inputs: () => ({ x: page(2, 3, 48, 192) }),
  },
  rec: {
    title: "PP-OCR, recognition",
    ...zoo("ch_PP-OCRv4_rec_infer"),
    inputs: () => ({ x: page(2, 3, 48, 160) }),
  },
  minilm: {
    title: "MiniLM",
    asset: "miniLm",
    inputs: () => ({
      input_ids: integers(SENTENCE, (at) => 2000 + at),
      attention_mask: integers(SENTENCE, () => 1),
      token_type_ids: integers(SENTENCE, () => 0),
    }),
  },
  resnet18: {
    title: "ResNet-18",
    asset: "resnet",
    inputs: () => ({ image: page(1, 3, 224, 224) }),
  },
};
