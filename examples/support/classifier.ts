import type { BackendName } from "tenon";
import { Classifier, type Preset } from "tenon/vision";
import { imagenetLabels, resnet18 } from "../../src/cli/samples/resnet18.ts";
import type { Flags } from "./program.ts";

export const CLASSIFIER_FLAGS = ["model", "labels", "preset", "backend"];
export const CLASSIFIER_USAGE = "[--model FILE] [--labels FILE] [--preset NAME] [--backend NAME]";

/** Opens the model that the flags name, or else ResNet-18. */
export async function openClassifier(flags: Flags): Promise<Classifier> {
  // ResNet-18 is assembled from its weights here, so its file says nothing of itself.
  const { model, labels, preset } = flags.model
    ? flags
    : { model: await resnet18(), labels: await imagenetLabels(), preset: "imagenet", ...flags };
  return Classifier.open(model as string, {
    labels,
    preset: preset as Preset | undefined,
    backend: flags.backend as BackendName | undefined,
  });
}
