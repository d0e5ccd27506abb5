import { writeRknn } from "../doubles/rknn/model.ts";
import { PIXELS } from "../doubles/rknn/models.ts";
import { rknnDouble } from "../doubles/rknn/rows.ts";
import { classifier, greyNv12, only } from "../support/docs/stand-ins.ts";

export default {
  env: () => only(rknnDouble()),
  files: () => ({ "yolov8n.rknn": writeRknn(classifier([1, 3, 8, 8]), { image: PIXELS, probs: {} }) }),
  given: () => ({ frame: greyNv12(1920, 1080) }),
};
