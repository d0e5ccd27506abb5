// The descriptor of Huawei's AscendCL. shim/backends/ascend/ reads the options that it sends.

import { between, checkFields, listOf } from "../../../base/check.ts";
import type { TensorInfo } from "../../model/info.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { checkPrecision, pairsOf, unsupported } from "../planning.ts";
import { inspectAscend } from "./board.ts";
import { checkOmFile, readOmHeader } from "./header.ts";

/** The options of Huawei's AscendCL. They go under `ascend` in a config. */
export interface AscendOptions {
  /**
   * The id of one of the interpreter's `devices`. The default is 0. A manager's instances take the ids of a list in
   * turn.
   */
  device?: number | readonly number[];
}

/** CANN's set_env.sh sets these. */
const HOME_VARIABLES = ["ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"];
const PACKAGES = ["cann", "ascend-toolkit/latest", "nnrt/latest", "nnae/latest"];

const deviceId = between(0, 2 ** 31 - 1);

function sdkFolders(): string[] {
  const roots = ["/usr/local/Ascend", ...(process.env.HOME ? [`${process.env.HOME}/Ascend`] : [])];
  const homes = [
    ...HOME_VARIABLES.flatMap((name) => process.env[name] || []),
    ...roots.flatMap((root) => PACKAGES.map((name) => `${root}/${name}`)),
  ];
  return homes.map((home) => `${home}/lib64`);
}

function plan(settings: LoadSettings<AscendOptions>): LoadPlan {
  const { accelerator = "npu", threads, devices, instance = 0 } = settings;
  if (accelerator !== "npu") throw unsupported(settings, `run on the ${accelerator}: an .om file is for the npu`);
  if (threads !== undefined) throw unsupported(settings, "be given a number of threads; leave threads out");
  checkPrecision(settings, [], ", since that was chosen when it was compiled");
  const ids = [settings.options.device ?? 0].flat();
  const absent = ids.find((id) => !devices[id]);
  if (absent !== undefined) {
    const found = devices.length
      ? `its devices are ${devices.map(({ id }) => id).join(", ")}`
      : "it finds none, and `tenon backends` may say why";
    throw unsupported(settings, `use device ${absent}: ${found}`);
  }
  const device = devices[ids[instance % ids.length]];
  return { attempts: [{ device, options: pairsOf({ device: device.id }) }] };
}

function describeProperty(key: string, value: string): Partial<TensorInfo> {
  if (key === "aipp.format") return { aipp: { mode: "static", format: value } };
  return key === "aipp.largestFrame" ? { aipp: { mode: "dynamic", largestFrame: Number(value) } } : {};
}

export const descriptor: BackendDescriptor<AscendOptions> = {
  title: "AscendCL",
  // Newer releases split the library. The C half opens libacl_rt.so itself.
  libraryPattern: /^lib(ascendcl|acl_mdl)\.so$/,
  libraries: ["libascendcl.so", "libacl_mdl.so"],
  sdkFolders,
  takesAnyMemory: true,
  isUnproven: true,
  inspectBoard: inspectAscend,
  checkOptions: (value) =>
    checkFields<AscendOptions>(value, "ascend", {
      device: (given, what) => (Array.isArray(given) ? listOf(deviceId) : deviceId)(given, what),
    }),
  checkFile: checkOmFile,
  readHeader(file) {
    const fields = readOmHeader(file);
    return { name: fields.name, fields, shown: { ...fields, version: `0x${fields.version.toString(16)}` } };
  },
  plan,
  describeProperty,
};
