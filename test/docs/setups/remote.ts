import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Tensor } from "../../../src/mod.ts";
import { tenonError } from "../../support/expect.ts";
import { fixture } from "../../support/models.ts";
import { signal, startService } from "../../support/remote.ts";

export default {
  blocks: {
    "model.nb": {
      needs: ["paddle-lite"],
      files: () => ({ "model.nb": readFileSync(fixture("fork/model.nb")) }),
      given: () => ({ feeds: [Tensor.alloc("float32", [1, 3, 2, 2])] }),
      replace: () => ({ "catch (error) {": "catch (error) { throw error;", "timeout: 1000": "timeout: 60_000" }),
      async check({ model, feeds }) {
        const { pid } = model.placement;
        signal(pid, "SIGABRT");
        await assert.rejects(model.run(feeds), tenonError("SERVICE_DIED", `process ${pid} was ended by SIGABRT`));
      },
    },
    "npu.sock": {
      given: async () => ({ path: fixture("fork/model.onnx"), service: await startService() }),
      replace: ({ service }) => ({ "/run/user/1000/npu.sock": service.socket }),
    },
  },
};
