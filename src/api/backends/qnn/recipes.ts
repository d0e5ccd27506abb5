// How `tenon install` gets QNN.
import { type Wheel, wheelRecipe } from "../../install/pypi.ts";
import type { Recipe } from "../../install/recipe.ts";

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

export const recipes: readonly Recipe[] = [
  qnn("2.7.0", {
    "linux-x64": ["manylinux_2_35_x86_64", "c56c01562b8534fe8980cfea4601408d950c065f8251fb862ce82101c52c9849"],
    "linux-arm64": ["manylinux_2_34_aarch64", "ad08bbfebd7c07ffe83995418303215f46cb25a89e12676f47ee20c32002eaad"],
  }),
  // The last that has the CPU's library.
  qnn("2.3.0", {
    "linux-x64": ["manylinux_2_35_x86_64", "087bb672ca0cabd3c7fed07084478fe78658cfa09fae1cb013099d7b2289dc72"],
  }),
];
