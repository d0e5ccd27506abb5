// Where QNN's own SDK is, and how its version shows.
import { qnnBuildIdBeside, type Sdk } from "../qualcomm-sdk.ts";

export const QNN_SDK: Sdk = {
  variable: "QNN_SDK_ROOT",
  home: "/opt/qcom/aistack/qnn",
  stub: /^libQnnHtpV\d+Stub\.so$/,
  skel: /^libQnnHtp.*Skel\.so$/,
  // The second is that of the package that `tenon install` took it from.
  versionsOf: (library) => [qnnBuildIdBeside(library), /\/qnn-([\d.]+)-[^/]*\/[^/]+$/.exec(library)?.[1]],
};
