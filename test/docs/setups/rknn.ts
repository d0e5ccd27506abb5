import { writeRknn } from "../../api/backends/rknn/model.ts";
import { PIXELS } from "../../api/backends/rknn/models.ts";
import { rknnDouble } from "../../api/backends/rknn/rows.ts";
import { classifier, greyNv12, only } from "../stand-ins.ts";

export default {
  env: () => only(rknnDouble()),
  files: () => ({ "yolov8n.rknn": writeRknn(classifier([1, 3, 8, 8]), { image: PIXELS, probs: {} }) }),
  given: () => ({ frame: greyNv12(1920, 1080) }),
};
