import { nnrtDouble, writeOfflineModel } from "../doubles/nnrt/rows.ts";
import { classifier, only } from "../support/docs/stand-ins.ts";

export default {
  env: () => only(nnrtDouble()),
  files: () => ({ "mobilenet.om": writeOfflineModel(classifier()) }),
  replace: () => ({ HIAI_F: "double-npu" }),
};
