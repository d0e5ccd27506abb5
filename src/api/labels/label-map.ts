// The label maps of TensorFlow's Object Detection API (.pbtxt) and of Caffe's SSD (.prototxt).
import { TenonError } from "../../base/error.ts";
import { fieldError, readTextProto, UNREAD } from "../../base/text-proto.ts";
import { byIndex } from "./classes.ts";

export const LABEL_MAP = /^item\s*(?::\s*)?\{/;
/** It is the most that `readTextProto` takes. */
const LONGEST_MAP = 1 << 20;
const ITEM = {
  id: "int32",
  /** This is Caffe's word for the id. */
  label: "int32",
  name: "string",
  display_name: "string",
  keypoints: [{ message: UNREAD }],
  ancestor_ids: ["int32"],
  descendant_ids: ["int32"],
  frequency: { enum: { UNSPECIFIED: 0, FREQUENT: 1, COMMON: 2, RARE: 3 } },
  instance_count: "int32",
} as const;

export function fromLabelMap(text: string): string[] {
  if (text.length > LONGEST_MAP)
    throw new TenonError("LIMIT_EXCEEDED", `a label map has at most ${LONGEST_MAP} characters; save it as JSON`);
  const { item: items = [] } = readTextProto(text, { item: [{ message: ITEM }] });
  return byIndex(
    items.map((item) => {
      const { id, label, name, display_name } = item.value;
      const [index, shown] = [id ?? label, display_name?.value ? display_name : name];
      if (!index || !shown) throw fieldError(item, `has no ${index ? "name" : "id"}`);
      return [String(index.value), shown.value];
    }),
  );
}
