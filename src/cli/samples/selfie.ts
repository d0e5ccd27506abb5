// MediaPipe's selfie segmenter, from Google's package on npm, kept in Tenon's cache. It is under Apache-2.0.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checkSha256 } from "../../api/install/checksums.ts";
import { fetchPackage } from "../../api/install/npm.ts";
import { writeToStderr } from "../../base/stderr.ts";
import { runTask } from "../../base/task.ts";
import { cached } from "./cached.ts";

const [NAME, VERSION, FILE] = ["@mediapipe/selfie_segmentation", "0.1.1675465747", "selfie_segmentation.tflite"];
const SHA256 = "8d13b7fae74af625c641226813616a2117bd6bca19eb3b75574621fc08557f27";

/** The path of the model: a picture [1, 256, 256, 3] in, and each pixel's chance of being a person's out. */
export function selfieSegmenter(signal?: AbortSignal): Promise<string> {
  return cached(`mediapipe/${FILE}`, async (target) => {
    writeToStderr(`Fetching ${NAME} from npm (4 MB)…\n`);
    const scratch = await mkdtemp(target);
    try {
      const file = join(await runTask(fetchPackage(NAME, VERSION, scratch, signal)), FILE);
      await runTask(checkSha256(file, SHA256));
      await writeFile(target, await readFile(file));
    } finally {
      await rm(scratch, { recursive: true });
    }
  });
}
