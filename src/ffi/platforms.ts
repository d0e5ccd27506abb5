// This says which of Tenon's native parts a platform has. A platform is named as by `platformName`.

import { TenonError } from "../base/error.ts";
import { platformName } from "../base/places.ts";

/** Windows has these backends, and neither the service nor the delegate. */
const WINDOWS_MODULES: readonly string[] = ["onnx", "tflite", "openvino"];

export function isForWindows(platform: string): boolean {
  return platform.startsWith("win32");
}

/** A service is what runs a model in another process, whether that is "remote" or "isolated". */
export function hasServices(platform: string = platformName()): boolean {
  return !isForWindows(platform);
}

export function checkHasServices(): void {
  if (!hasServices()) throw new TenonError("UNSUPPORTED", 'On Windows, the only implementation is "local"');
}

/** No module means the shim. */
export function hasModule(module: string | undefined, platform: string = platformName()): boolean {
  return module === undefined || !isForWindows(platform) || WINDOWS_MODULES.includes(module);
}

/** This says why `title`, whose module the platform lacks, cannot be used. */
export function lackOfModule(title: string): string {
  return `Tenon has no ${title} on Windows, where its backends are ${WINDOWS_MODULES.join(", ")}`;
}
