// How `tenon install` gets ONNX Runtime.
import { npmLibrary } from "../../install/npm.ts";
import { type Wheel, wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";

/** Each is a package's name and version, the glibc in its wheel's tag, and that wheel's SHA-256. */
type Pins = readonly (readonly [name: string, version: string, glibc: string, sha256: string])[];

function nvidiaWheels(platform: string, processor: string, pins: Pins): Wheel[] {
  return pins.map(([name, version, glibc, sha256]) => ({
    name: `nvidia-${name}`,
    version,
    licence: "NVIDIA's proprietary",
    python: "3.11",
    files: { [platform]: [`manylinux_${glibc}_${processor}`, sha256] },
    keep: [/^nvidia\/\w+\/lib\/(lib(?!nvblas|cufftw)[\w-]+\.so[.\d]*)$/],
  }));
}

const cudaBuild = wheelRecipe({
  name: "onnxruntime-gpu",
  version: "1.32.0",
  licence: "MIT",
  python: "3.11",
  isForGpu: true,
  files: {
    "linux-x64": ["manylinux_2_28_x86_64", "04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580"],
    "linux-arm64": ["manylinux_2_34_aarch64", "959ad743219892960dda2feb99429472d7e3c9e90ea0a32a4accdc3366ed029a"],
  },
  keep: [/^onnxruntime\/capi\/(libonnxruntime.*)$/, /^onnxruntime\/(LICENSE|ThirdPartyNotices\.txt)$/],
  companions: [
    // This is CUDA 13.0, which Microsoft built with.
    ...nvidiaWheels("linux-x64", "x86_64", [
      ["cuda-runtime", "13.0.96", "2_17", "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548"],
      ["cublas", "13.1.1.3", "2_27", "37936a16db8fe4ac1f065c2139360608a543a09275cb1a1af612e08cfa065436"],
      ["curand", "10.4.0.35", "2_27", "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc"],
      ["cuda-nvrtc", "13.0.88", "2_12", "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575"],
      ["nvjitlink", "13.0.88", "2_12", "13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b"],
      ["cufft", "12.0.0.61", "2_17", "6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3"],
      ["cudnn-cu13", "9.20.0.48", "2_27", "0c45dd8eeb50b603f07995b1b300c62ffe6a1980482b82b3bcf94a4ca9d49304"],
    ]),
    // This is CUDA 13.2, for the sake of Jetson Orin.
    ...nvidiaWheels("linux-arm64", "aarch64", [
      ["cuda-runtime", "13.2.75", "2_17", "36e539e8deb01568025830c1454216c26ef4b4529507220b1d8ef739bf5c6439"],
      ["cublas", "13.4.0.1", "2_27", "705d7d214fbb20f134415ecadc488abf74f444c155a6555dec5687404afb18a9"],
      ["curand", "10.4.2.55", "2_27", "342e40ddcaedc92aedc72839e0c10064096fceea2f1d0eb57951f86d2901f8c0"],
      ["cuda-nvrtc", "13.2.78", "2_17", "a50367a7e2a0bd00fb27e5648179149cc7a60e7c7811740a5ff559f06234526d"],
      ["nvjitlink", "13.2.78", "2_17", "f8db47f159e434f5c7b9de53c4bc71cfa03ac3aeae717db5dc91b846c506b0a3"],
      ["cufft", "12.2.0.46", "2_17", "2e8f3a22c2745f95327b7639ba2868ea2cbd5d3131ebe6313394e24164054f41"],
      ["cudnn-cu13", "9.20.0.48", "2_27", "e31454ae00094b0c55319d9d15b6fa2fc50a9e1c0f5c8c80fb75258234e731e1"],
    ]),
  ],
});

export const recipes: readonly Recipe[] = [
  npmLibrary("onnxruntime-node", "1.31.1", "MIT", {
    "linux-x64": [
      "bin/napi-v6/linux/x64/libonnxruntime.so.1",
      "f19a4da48c4c65e0cdccff82354482f657fa91a3455b66174195b94ca55b0e6f",
    ],
    "linux-arm64": [
      "bin/napi-v6/linux/arm64/libonnxruntime.so.1",
      "152fb7d2f4f06acc5a38627fbca3e56ba2a9b984cb060d2ac500ac272afbb9ba",
    ],
    "darwin-arm64": [
      "bin/napi-v6/darwin/arm64/libonnxruntime.1.dylib",
      "9a362365243b56da98a2ad65128a32d6f8066d1f39ce697e0fce997adf0586dc",
    ],
    // DirectML's provider loads the second file, and WebGPU's the third.
    "win32-x64": [
      "bin/napi-v6/win32/x64/onnxruntime.dll",
      "beb6e1edba0e74c132453fe4df113da2ea2b99ef8ea7dfc25696a872efd11c45",
      ["bin/napi-v6/win32/x64/DirectML.dll", "d16be72fa002dd610cca93e376f0ef44865dfce43de4b7bf9738af22534f7a9d"],
      ["bin/napi-v6/win32/x64/dxcompiler.dll", "430eed027979399769a325b60319aca4e4afa4daebe475d3c763dcf2a0190a72"],
    ],
  }),
  // The last for Intel's Macs.
  npmLibrary("onnxruntime-node", "1.23.2", "MIT", {
    "darwin-x64": [
      "bin/napi-v6/darwin/x64/libonnxruntime.1.23.2.dylib",
      "0576e3f8dd16833c291fddd037444672ae20cdc6797db00928cc7527541c5a4a",
    ],
  }),
  cudaBuild,
];
