import { startService } from "../../support/remote.ts";
import { classifier } from "../stand-ins.ts";

export default {
  files: () => ({ "model.onnx": classifier() }),
  blocks: {
    "npu.sock": {
      given: async () => ({ service: await startService() }),
      replace: ({ service }) => ({ "/run/user/1000/npu.sock": service.socket }),
    },
  },
};
