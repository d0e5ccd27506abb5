import { nnrtDouble, writeOfflineModel } from "../../api/backends/nnrt/rows.ts";
import { classifier, only } from "../stand-ins.ts";

export default {
  env: () => only(nnrtDouble()),
  files: () => ({ "mobilenet.om": writeOfflineModel(classifier()) }),
  replace: () => ({ HIAI_F: "double-npu" }),
};
