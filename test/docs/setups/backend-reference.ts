import { Interpreter } from "../../../src/mod.ts";
import { assets } from "../../support/assets.ts";
import { fixture } from "../../support/models.ts";
import { classifier } from "../stand-ins.ts";

/** Another page uses the qnn backend in this process, and that is refused if the plugin's HTP came first. */
function givePlugin() {
  Interpreter.openSync(fixture("fork/model.qnn.bin")).close();
  return { "/opt/onnxruntime_qnn/libonnxruntime_providers_qnn.so": assets.qnnPlugin };
}

export default {
  files: () => ({ "model.onnx": classifier(["batch", 3, 2, 2]) }),
  blocks: {
    'name: "qnn"': { needs: ["qnnPlugin", "qnn"], replace: givePlugin },
  },
};
