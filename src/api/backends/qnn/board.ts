// What stops QNN from reaching a chip's HTP, as the board's files and as QNN's own messages show it.
import type { Inspection } from "../board.ts";
import { qualcommInspection } from "../qualcomm-board.ts";
import { QNN_SDK } from "./sdk.ts";

/** QNN lists the HTP of any chip that it knows, without starting it. */
export const inspectQnn: Inspection = qualcommInspection(QNN_SDK, (findings, { devices, version }) => {
  if (devices.some(({ name }) => name === "htp")) return findings;
  const fix = "use a newer SDK for a newer chip, or the snpe backend for a Hexagon older than V68";
  return [...findings, { subject: "HTP", text: `QNN ${version} finds none that it supports`, fix }];
});

/** The first that matches is the cause. Every one of these faults also makes QNN say "Failed to load skel". */
const CAUSES: readonly (readonly [words: RegExp, cause: (file: string) => string])[] = [
  [/FastRPC does not load/, () => "The HTP needs the board's FastRPC library. Install it under the name libcdsprpc.so"],
  [
    /Failed in loading stub: (?:\S*\/)?(libQnnHtpV\d+Stub\.so)/,
    (file) =>
      `This chip needs ${file} beside libQnnHtp.so. In an SDK, lib/aarch64-oe-linux-gcc11.2 has the stubs for every chip`,
  ],
  [
    /(Stub|Skel|Prepare) lib id mismatch/,
    (kind) => `The ${kind.toLowerCase()} library is from another SDK than libQnnHtp.so. Take them all from one`,
  ],
  [
    /(?:file:\/\/\/(\w+\.so)[\s\S]*)?Unable to load lib 0x80000406/,
    (file = "its skel library") =>
      `The DSP cannot load ${file}. Put this SDK's beside libQnnHtp.so, or in a folder of ADSP_LIBRARY_PATH`,
  ],
  [
    /error in creation of transport instance/,
    () => "FastRPC cannot reach the DSP. `tenon backends qnn` checks its device nodes and who may open them",
  ],
];

export function explainQnn(message: string): string | undefined {
  for (const [words, cause] of CAUSES) {
    const found = words.exec(message);
    if (found) return cause(found[1]);
  }
  return undefined;
}
