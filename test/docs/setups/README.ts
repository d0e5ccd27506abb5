import { pictureFiles } from "../samples.ts";

export default { needs: ["resnet", "labels"], files: pictureFiles };
