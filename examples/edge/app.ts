// An edge app: a page that labels photographs, by an ImageNet model on any server of the Open Inference Protocol.
// It needs no native code, and the server's address and token stay here, out of the browser.
// To run it alone, set MODEL_URL, any MODEL_TOKEN, and LABELS_URL to a JSON file with `id2label`.
import { Interpreter, TenonError, Tensor } from "tenon/client";

const SIDE = 224;
const PIXELS = SIDE * SIDE;
const SHOWN = 5;
const TIMEOUT = 30_000;
const MEANS = [123.675, 116.28, 103.53];
const DEVIATIONS = [58.395, 57.12, 57.375];

function setting(name: string): string {
  const value = Deno.env.get(name);
  if (!value) throw new Error(`Set ${name}; the top of examples/edge/app.ts says how`);
  return value;
}

const [modelUrl, labelsUrl, token] = [setting("MODEL_URL"), setting("LABELS_URL"), Deno.env.get("MODEL_TOKEN")];
const page = await Deno.readTextFile(new URL("page.html", import.meta.url));
const { id2label: labels } = await (await fetch(labelsUrl)).json();

/** Made at the first photograph, so that the app can start before the server does. */
let model: Interpreter | undefined;

function toTensor(rgba: Uint8Array): Tensor {
  const image = Tensor.alloc("float32", [1, 3, SIDE, SIDE]);
  const { data } = image;
  for (let channel = 0; channel < 3; channel++) {
    const [mean, deviation] = [MEANS[channel], DEVIATIONS[channel]];
    for (let at = 0; at < PIXELS; at++) data[channel * PIXELS + at] = (rgba[4 * at + channel] - mean) / deviation;
  }
  return image;
}

async function classify(request: Request): Promise<Response> {
  if (request.headers.get("content-length") !== `${4 * PIXELS}`)
    return Response.json({ error: `Send ${SIDE}×${SIDE} RGBA pixels` }, { status: 400 });
  const image = toTensor(new Uint8Array(await request.arrayBuffer()));
  try {
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    model ??= await Interpreter.connect(modelUrl, { headers, timeout: TIMEOUT });
    const [probabilities] = Object.values(await model.run([image], { timeout: TIMEOUT }));
    const all = Array.from(probabilities.data as Float32Array, (score, index) => ({ label: labels[index], score }));
    return Response.json(all.sort((a, b) => b.score - a.score).slice(0, SHOWN));
  } catch (error) {
    if (!(error instanceof TenonError)) throw error;
    console.error(error.message);
    return Response.json({ error: `The model did not answer (${error.code})` }, { status: 502 });
  }
}

export default {
  fetch(request: Request): Response | Promise<Response> {
    const route = `${request.method} ${new URL(request.url).pathname}`;
    if (route === "POST /classify") return classify(request);
    if (route === "GET /") return new Response(page, { headers: { "content-type": "text/html; charset=utf-8" } });
    return new Response("Not found", { status: 404 });
  },
};
