// The descriptor of Huawei's AscendCL. shim/backends/ascend/ reads the options that it sends.

import { between, checkFields, listOf } from "../../../base/check.ts";
import type { TensorInfo } from "../../model/info.ts";
import type { BackendDescriptor, LoadPlan, LoadSettings } from "../descriptor.ts";
import { checkPrecision, pairsOf, unsupported } from "../planning.ts";
import { inspectAscend } from "./board.ts";
import { checkOmFile, readOmHeader } from "./header.ts";

/**
 * The options of Huawei's AscendCL. They go under `ascend` in a config.
 *
 * Tenon also looks for the library under `ASCEND_HOME_PATH`, `ASCEND_TOOLKIT_HOME`, `/usr/local/Ascend` and `~/Ascend`.
 * `placement.version` is the version of AscendCL's interface, and not of CANN.
 *
 * | Compiled with | A run takes |
 * | --- | --- |
 * | `--dynamic_batch_size` | Any batch up to the largest of the input's `batchSteps` |
 * | `--dynamic_image_size` | Those sizes |
 * | `--dynamic_dims` | Those shapes |
 * | -1 or a range in `--input_shape` | Any shape that AscendCL accepts |
 *
 * - If an output does not have a row for each item, only the batch sizes in `batchSteps` run.
 * - With `--dynamic_dims`, give `--input_shape` either all the inputs or just the open ones, in the model's order.
 * - A model computes in the precision that it was compiled with, which is usually float16. If its weights are in other
 *   files, open it by its path.
 * - An output has the original model's name, so `atc`'s `node:0:probs` is `probs`. The inputs that `atc` adds are
 *   hidden. Layouts are those that `atc` was told, which for ONNX is NCHW by default.
 * - Tenon cannot run a file for a Kirin phone, one that Huawei's tools encrypted, a bundle or flow of several models,
 *   or the newer OM2 format.
 * - Tenon calls `aclInit` once and never calls `aclFinalize`. Other code in the process that uses AscendCL must accept
 *   a repeated `aclInit` (code 100002), and must not finalise it while Tenon needs it.
 */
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
