// Where Coral's libedgetpu may be.
import { path } from "../../../base/builtins.ts";
import { isWindows } from "../../../base/system.ts";

/** It is tried beside TFLite's own library first. A bare name is for the system's loader. */
export function edgeTpuLibraries(library: string): string[] {
  const beside = (name: string) => path().join(path().dirname(library), name);
  // Coral's installers use these two folders, in which no bare name is sought.
  if (isWindows) return [beside("edgetpu.dll"), `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\edgetpu.dll`];
  if (process.platform === "darwin") return [beside("libedgetpu.1.dylib"), "/usr/local/lib/libedgetpu.1.dylib"];
  return [beside("libedgetpu.so.1"), "libedgetpu.so.1"];
}
