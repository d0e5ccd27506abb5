import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { negate } from "../../support/models.ts";
import { classifier } from "../stand-ins.ts";

const CONFIG = `graphs {
  engines { id: 1  engine_name: "DataInput"  side: HOST }
  engines { id: 2  engine_name: "Infer"  side: HOST  ai_config { items { name: "model_path"  value: "net.onnx" } } }
  engines { id: 3  engine_name: "PostProcess"  side: HOST }
  connects { src_engine_id: 1  target_engine_id: 2 }
  connects { src_engine_id: 2  target_engine_id: 3 }
}`;

const frameOf = (...colour) => Buffer.alloc(224 * 224 * 3, Buffer.from(colour));

export default {
  blocks: {
    splitFrames: {
      files: () => ({ "resnet18.onnx": classifier() }),
      given: () => ({ video: Readable.from([frameOf(255, 0, 0), frameOf(0, 0, 255)]) }),
      replace: () => ({ "process.stdin": "video" }),
      check: (_, printed) =>
        assert.deepEqual(
          printed.map(([index, best]) => `${index}: ${best[0]?.classIndex ?? best}`),
          ["0: 0", "1: 2"],
        ),
    },
    "app/graph.config": {
      types: { readFrame: 'import("tenon/graph").NodeFunction', drawBoxes: 'import("tenon/graph").NodeFunction' },
      files: () => ({ "app/graph.config": CONFIG, "app/net.onnx": negate(1) }),
      given: () => ({ readFrame: (value) => [Float32Array.of(value)], drawBoxes: ({ y }) => y.data[0] }),
      check: async ({ graph }) => assert.equal(await graph.process(2), -2),
    },
  },
};
