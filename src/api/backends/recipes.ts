// What `tenon install` can get. `import "tenon"` does not load this.
import { fs, path } from "../../base/builtins.ts";
import { compilerFor, processorOf, READELF } from "../install/build-tools.ts";
import { type Wheel, wheelRecipe } from "../install/pypi.ts";
import type { Recipe, Target } from "../install/recipe.ts";
import { bridgeMindSpore, wrapExtension } from "../install/wrappers.ts";
import { ncnnBuild } from "./ncnn/recipes.ts";
import { onnx } from "./onnx/descriptor.ts";

const wrappingTools = (target: Target) => [compilerFor("C", target), READELF];

function liteRt(version: string, files: Wheel["files"]): Recipe {
  const keep = [/^ai_edge_litert\/(libLiteRt\w*\.(so|dylib))$/];
  return wheelRecipe({ name: "ai-edge-litert", version, licence: "Apache-2.0", python: "3.11", files, keep });
}

function qnn(version: string, files: Wheel["files"]): Recipe {
  // On x86-64, libHtpPrepare is a second copy of libQnnHtp.
  const keep = [
    /^onnxruntime_qnn\/(libQnn(System|Cpu|Gpu|Htp(Prepare|V\d+\w+)?)\.so|Qualcomm_LICENSE\.pdf)$/,
    /^onnxruntime_qnn\.libs\/(.+)$/,
  ];
  return wheelRecipe({
    name: "onnxruntime-qnn",
    version,
    licence: "Qualcomm's proprietary AI Stack",
    python: "3.11",
    files,
    keep,
  });
}

const mnn = wheelRecipe({
  name: "mnn",
  version: "3.6.1",
  licence: "BSD-3-Clause",
  python: "3.11",
  files: {
    "linux-x64": ["manylinux2014_x86_64", "abebaaa0c7b0af6dfd6e9f4bda46bb6a30bb95d2b88a5b441a65d1cd322311d0"],
    "linux-arm64": ["manylinux2014_aarch64", "7f8fbf264047e81bf66f0b04ef95a8c83b8d5ca0a3670afcf3c0c3b6861de4a5"],
  },
  keep: [/^(_mnncengine\..*\.so|mnn\.libs\/.+)$/],
  tools: wrappingTools,
  finish: (job) => wrapExtension(job, `_mnncengine.cpython-311-${processorOf(job.platform)}-linux-gnu.so`, "libMNN.so"),
});

const paddleLite = wheelRecipe({
  name: "paddlelite",
  version: "2.12",
  licence: "Apache-2.0",
  python: "3.7",
  files: { "linux-x64": ["manylinux1_x86_64", "be0b94790b8f357a32e87c42eade1f41c5e7fdfb21d3280673f35336169e51ad"] },
  keep: [/^paddlelite\/(libs\/.+\.so)$/],
  tools: wrappingTools,
  finish(job, unpacked) {
    // This is the name that it gives itself, and so the one that the wrapper asks for.
    const extension = "liblite_pybind.so";
    fs().renameSync(path().join(unpacked, "paddlelite/lite.so"), path().join(job.folder, extension));
    return wrapExtension(job, extension, "libpaddle_full_api_shared.so");
  },
});

const paddle = wheelRecipe({
  name: "paddlepaddle",
  version: "3.3.1",
  licence: "Apache-2.0",
  python: "3.11",
  files: { "linux-x64": ["manylinux1_x86_64", "bb22396233d807f6957d9c4a6a1edc76693fb589c4ee3d17caf7e39113ca4047"] },
  keep: [/^paddle\/(base\/libpaddle\.so|libs\/lib(?!openvino_intel_cpu).+\.so.*)$/],
  tools: wrappingTools,
  finish: (job) => wrapExtension(job, "base/libpaddle.so", "libpaddle_inference.so"),
});

const mindspore = wheelRecipe({
  name: "mindspore-lite",
  version: "2.0.0",
  licence: "Apache-2.0",
  python: "3.7",
  files: {
    "linux-x64": ["manylinux1_x86_64", "199cd0605cc985b88eddb273db9dfe9000a585ba10ca2292b6b36ebfff07b3ec"],
    "linux-arm64": ["manylinux2014_aarch64", "9006b56a0285833802b4880f34cbce5f94111ef5ca4071d5df5c61e8c2a3a6f7"],
  },
  keep: [
    /^mindspore_lite\/lib\/(lib(mindspore|mslite_converter|msplugin|dnnl|opencv|runtime_convert|lite-unified).*)$/,
    /^mindspore_lite\/(include\/(api|mindapi)\/.+)$/,
  ],
  tools: (target) => [compilerFor("C++", target)],
  finish: (job) => bridgeMindSpore(job, "2.0.0"),
});

const openvino = wheelRecipe({
  name: "openvino",
  version: "2026.5.1",
  licence: "Apache-2.0",
  python: "3.11",
  files: {
    "linux-x64": ["manylinux_2_28_x86_64", "edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6"],
    "linux-arm64": ["manylinux_2_35_aarch64", "089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e"],
    "darwin-arm64": ["macosx_11_0_arm64", "13cb7eac01e97aae446c1312346d1ed06e420bf35a0cb04d0bcfac084aa72515"],
  },
  keep: [/^openvino\/libs\/((?!libopenvino_(pytorch|jax|gguf|tensorflow)_frontend)[^/]+)$/],
});

/** By backend. The first is the default. */
export const RECIPES: Readonly<Record<string, readonly Recipe[]>> = {
  onnx: [onnx.onDemand as Recipe],
  tflite: [
    liteRt("2.4.1", {
      "linux-x64": ["manylinux_2_27_x86_64", "959d893e031072c6eb24bbab139c894ab942bb6c98e689232eaf580dbab868d0"],
      "linux-arm64": ["manylinux_2_27_aarch64", "7f6ee881bf23762b383303c43c87e3beafa3614be827a637b1c8e1b43c06974a"],
      "darwin-arm64": ["macosx_12_0_arm64", "a4616b2e04c737ee7e090a829bb5e4ab6b6f4f1a420bca2072ab5727f6f355da"],
    }),
    liteRt("2.3.0", {
      "linux-x64": ["manylinux_2_27_x86_64", "1f15078a6725d2357d9de9221664c29afa0545d807559c5f7199ce5e40b96b23"],
    }),
    liteRt("2.2.0", {
      "linux-x64": ["manylinux_2_27_x86_64", "0171f556fffa335281acd7d468de999fd4de32f6bf1a5f14e680676591cef764"],
    }),
  ],
  ncnn: [ncnnBuild],
  mnn: [mnn],
  paddle: [paddle],
  "paddle-lite": [paddleLite],
  mindspore: [mindspore],
  openvino: [openvino],
  qnn: [
    qnn("2.7.0", {
      "linux-x64": ["manylinux_2_35_x86_64", "c56c01562b8534fe8980cfea4601408d950c065f8251fb862ce82101c52c9849"],
      "linux-arm64": ["manylinux_2_34_aarch64", "ad08bbfebd7c07ffe83995418303215f46cb25a89e12676f47ee20c32002eaad"],
    }),
    // The last that has the CPU's library.
    qnn("2.3.0", {
      "linux-x64": ["manylinux_2_35_x86_64", "087bb672ca0cabd3c7fed07084478fe78658cfa09fae1cb013099d7b2289dc72"],
    }),
  ],
};
