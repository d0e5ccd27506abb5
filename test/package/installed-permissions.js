// A Deno user's program, for scripts/check-install.ts, which runs it with few permissions.
import { ModelManager, Tensor } from "tenon";

const SHAPES = [
  [1, 3, 13, 17],
  [1, 6, 7, 9],
];
let count = 0;
try {
  for (const extension of ["onnx", "tflite", "ncnn.param", "mnn", "nb"]) {
    for (const implementation of ["local", "remote"]) {
      await using manager = await ModelManager.open([
        { name: "m", path: `branches/model.${extension}`, implementation },
      ]);
      await manager.process(
        manager.describe().inputs.map(({ shape }, at) => Tensor.alloc("float32", shape ?? SHAPES[at])),
      );
      count++;
    }
  }
  console.log(`ran ${count}`);
} catch (error) {
  console.log(`failed: ${error.message}`);
}
