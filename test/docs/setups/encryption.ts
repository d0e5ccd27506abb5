import { encryptModel } from "../../../src/mod.ts";
import { negate } from "../../support/models.ts";

const key = "0123456789abcdef";

export default {
  files: async () => ({ "model.key": `${key}\n`, "model.onnx.enc": await encryptModel(negate(1), { key }) }),
};
