// SNPE's part of the checks of a Qualcomm board. It lists the DSP only if that starts.
import type { Inspection } from "../board.ts";
import { qualcommInspection } from "../qualcomm-board.ts";
import { SNPE_SDK } from "./sdk.ts";

export const inspectSnpe: Inspection = qualcommInspection(SNPE_SDK, (findings, runtime) => {
  // If it starts, then what was not found here is somewhere else.
  if (runtime.devices.some(({ name }) => name === "dsp")) return findings.filter(({ fix }) => !fix);
  if (findings.some(({ fix }) => fix)) return findings;
  const fix = `check that the stub and the skel are for this chip, and from SNPE ${runtime.version}`;
  return [...findings, { subject: "DSP", text: "SNPE cannot start it", fix }];
});
