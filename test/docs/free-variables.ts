// The types of the variables that any example may use without declaring them. A page's set-up adds more, as `types`.
const tenon = (name) => `import("tenon").${name}`;
const vision = (name) => `import("tenon/vision").${name}`;

export const FREE_VARIABLES = {
  aipp: tenon("Aipp"),
  bytes: "Uint8Array",
  classifier: vision("Classifier"),
  detections: `${vision("Detection")}[]`,
  detector: vision("Detector"),
  feeds: tenon("Feeds"),
  frame: "Uint8Array",
  graph: 'import("tenon/graph").EngineGraph',
  image: tenon("Tensor"),
  key: "string",
  manager: tenon("ModelManager"),
  model: tenon("Interpreter"),
  pixels: "Float32Array",
  session: 'import("tenon/onnxruntime").InferenceSession',
  signal: "AbortSignal",
  tensor: tenon("Tensor"),
  tokenizer: 'import("@huggingface/tokenizers").Tokenizer',
  // Deno's own declarations clash with the other hosts'.
  Deno: `{ serve(options: { hostname?: string; port?: number }, handle: (request: Request) => Response | Promise<Response>): unknown;
    serve(handle: (request: Request) => Response | Promise<Response>): unknown }`,
};
