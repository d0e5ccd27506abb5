// Second stages: crops that are detections, and the way back to the frame.
import { frameToOutput } from "../../../src/api/image/geometry.ts";
import { Aipp } from "../../../src/mod.ts";
import { assertNear } from "../../support/expect.ts";
import { test } from "../../support/test.ts";

test("the map from the frame to a letterbox scales and then shifts", () => {
  const aipp = new Aipp({
    format: "RGB",
    width: 1920,
    height: 1080,
    resize: { width: 640, height: 640, fit: "letterbox" },
  });
  assertNear(frameToOutput(aipp), [1 / 3, 0, 0, 0, 1 / 3, 140], 1e-9);
});
