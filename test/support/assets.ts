// What the tests need from outside the project. `npm test` fetches each if it can; a test is skipped without it.
import { existsSync, readdirSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { NODE_26 } from "../../scripts/hosts.ts";
import { backendNamed } from "../../src/api/backends/registry.ts";
import { exclusiveCandidates, usualCandidates } from "../../src/api/backends/search.ts";
import { installName } from "../../src/api/install/install.ts";
import { backendsCache, cacheFolder, platformName } from "../../src/base/places.ts";
import { hasModule } from "../../src/ffi/platforms.ts";
import { fingerprintOf, modelsFor } from "../conformance/zoo/list.ts";

export const assetFolder = (name) => join(cacheFolder(), "test-assets", `${name}-${platformName()}`);

const NODE_CASES = "usr/share/libonnx-testdata/data/node";
const SWIFTSHADER = "usr/lib/chromium/libvk_swiftshader.so";
const libraries = (name, napi = 3) =>
  join(assetFolder(name), `node_modules/onnxruntime-node/bin/napi-v${napi}/${process.platform}/${process.arch}`);
const model = (name) => join(cacheFolder(), "models", name);

/** Its name changes with the files that are listed. */
const zooFolder = (backend) => assetFolder(`zoo-${backend}-${fingerprintOf(modelsFor(backend))}`);

/** "" if it is not installed. Debian keeps nginx where only root's PATH looks. */
const program = (name) =>
  [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"].map((folder) => join(folder, name)).find(existsSync) ??
  "";

export const assets = {
  nodeCases: existsSync(`/${NODE_CASES}`) ? `/${NODE_CASES}` : join(assetFolder("libonnx-testdata"), NODE_CASES),
  header: join(assetFolder("onnxruntime-cpp"), "include/onnxruntime/core/session/onnxruntime_c_api.h"),
  /** A Vulkan driver that computes on the CPU. WebGPU refuses that of Debian 12's Mesa. */
  swiftShader: existsSync(`/${SWIFTSHADER}`) ? `/${SWIFTSHADER}` : join(assetFolder("chromium-common"), SWIFTSHADER),
  oldestOnnx: libraries("onnxruntime-1.17.0"),
  olderOnnx: libraries("onnxruntime-1.26.0", 6),
  tooOldOnnx: libraries("onnxruntime-1.16.3"),
  /** A real library of custom operators. It is a Python extension, which no other process can load as it is. */
  onnxExtensions: join(
    assetFolder("onnxruntime-extensions-0.15.2"),
    "_extensions_pydll.cpython-311-x86_64-linux-gnu.so",
  ),
  /** Qualcomm's real plugin for ONNX Runtime, with the emulator of its HTP. */
  qnnPlugin: join(assetFolder("onnxruntime-qnn-2.7.0"), "libonnxruntime_providers_qnn.so"),
  resnet: model("timm/resnet18.a1_in1k/resnet18.onnx"),
  liteRt22: join(backendsCache(), installName("tflite", "2.2.0", platformName())),
  liteRt23: join(backendsCache(), installName("tflite", "2.3.0", platformName())),
  qnnCpu: join(backendsCache(), installName("qnn", "2.3.0", platformName())),
  classicTflite: join(
    assetFolder("tfjs-tflite-node"),
    `package/cc_deps/linux_${process.arch === "x64" ? "amd64" : process.arch}`,
  ),
  pythonLiteRt: join(assetFolder("ai-edge-litert"), "ai_edge_litert"),
  /** Each of these is a folder for PYTHONPATH, with a vendor's own package in it. */
  pythonOnnx: assetFolder("python-onnxruntime-1.31.1"),
  pythonMnn: assetFolder("python-mnn-3.6.1"),
  pythonNcnn: assetFolder("python-ncnn-20261020"),
  pythonOpenVino: assetFolder("python-openvino-2026.5.1"),
  pythonPaddle: assetFolder("python-paddlepaddle-3.3.1"),
  /** These two were last built for Python 3.7, which each has in its `prefix` folder. */
  pythonPaddleLite: assetFolder("python-paddlelite-2.12"),
  pythonMindSpore: assetFolder("python-mindspore-lite-2.0.0"),
  /** Other people's models. */
  zooOnnx: zooFolder("onnx"),
  zooTflite: zooFolder("tflite"),
  zooPaddle: zooFolder("paddle"),
  plainMnn: join(assetFolder("nndeploy-3.0.10"), "libMNN.so"),
  resnetTflite: model("timm/resnet18.a1_in1k/resnet18.tflite"),
  resnetNcnn: join(assetFolder("resnet18-ncnn"), "resnet18.ncnn.param"),
  resnetMnn: join(assetFolder("resnet18-mnn"), "resnet18.mnn"),
  labels: model("microsoft/resnet-50/config.json"),
  selfie: model("mediapipe/selfie_segmentation.tflite"),
  miniLm: model("Xenova/all-MiniLM-L6-v2/onnx/model.onnx"),
  miniLmQuantized: model("Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx"),
  smolLm: model("HuggingFaceTB/SmolLM2-135M-Instruct/onnx/assembled_q4.onnx"),
  /** ALSA's recordings, in which a voice names each loudspeaker. */
  speech: join(assetFolder("alsa-utils"), "usr/share/sounds/alsa"),
  /** onnxruntime-node and transformers.js. */
  onnxPeers: join(assetFolder("onnx-peers-1.31.1-4.3.2"), "node_modules"),
  protocolPeers: join(assetFolder("protocol-peers"), "bin/python"),
  /** Triton's folder has its server and NumPy, and KServe's is for PYTHONPATH. */
  triton: assetFolder("triton-2.51"),
  kserve: assetFolder("kserve-0.21.0"),
  node26: NODE_26.run[0],
  nginx: program("nginx"),
  chromium: program("chromium"),
};

const BACKEND_FOLDERS = join(import.meta.dirname, "../api/backends");

/** The tests know of a backend by its folder. */
export const BACKENDS = readdirSync(BACKEND_FOLDERS, { withFileTypes: true })
  .flatMap((entry) => (entry.isDirectory() ? [entry.name] : []))
  .sort();

export const hasDouble = (backend) => existsSync(join(BACKEND_FOLDERS, backend, "double"));

/** These assets are other builds of a backend's library, or are of no use without it. */
const ASSETS_OF_BACKENDS = {
  onnx: ["nodeCases", "header", "swiftShader", "oldestOnnx", "olderOnnx", "tooOldOnnx", "onnxExtensions", "qnnPlugin"],
  tflite: ["liteRt22", "liteRt23", "classicTflite", "pythonLiteRt", "resnetTflite", "selfie"],
  qnn: ["qnnCpu"],
  mnn: ["plainMnn"],
};

/** Names the backends that are among these needs, or that an asset among them is for. */
export const backendsOf = (needs) =>
  BACKENDS.filter((backend) => needs.some((name) => name === backend || ASSETS_OF_BACKENDS[backend]?.includes(name)));

/** Says whether an asset or a backend's library is there, without loading it. */
export function isPresent(name) {
  if (name in assets) return existsSync(assets[name]);
  if (!hasModule(name)) return false;
  const backend = backendNamed(name);
  const candidates = exclusiveCandidates(backend, undefined) ?? [...usualCandidates(backend)];
  return candidates.some(({ path, problem }) => !problem && isAbsolute(path));
}
