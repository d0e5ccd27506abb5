// Where SNPE's own SDK is, and how its version shows.
import { buildIdIn, qnnBuildIdBeside, type Sdk } from "../qualcomm-sdk.ts";

export const SNPE_SDK: Sdk = {
  variable: "SNPE_ROOT",
  home: "/opt/qcom/aistack/snpe",
  stub: /^libSnpe(Htp|Dsp)V\d+Stub\.so$/,
  skel: /^libSnpe(Htp|Dsp)V\d+Skel\.so$/,
  // The second is the name of the SDK's folder, such as 2.22.6.240515 or snpe-2.10.0.4541.
  versionsOf: (library) => [
    buildIdIn(library) ?? qnnBuildIdBeside(library),
    /[/v-](\d+(?:\.\d+){2,3})\/lib\/[^/]+\/[^/]+$/.exec(library)?.[1],
  ],
};
