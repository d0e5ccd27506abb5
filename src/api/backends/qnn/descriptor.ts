// The descriptor of Qualcomm's QNN. shim/backends/qnn/ reads the options that it sends.

import { invalid, TenonError } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import type { BackendDescriptor, DeviceInfo, LoadPlan, LoadSettings, Pairs } from "../descriptor.ts";
import { checkPrecision, devicesFor, pairsOf, unsupported } from "../planning.ts";
import { arrangeSdks, qnnBuildIdBeside, type Sdk, sdkFolders, skelEnvironment } from "../qualcomm-sdk.ts";
import { findDamage } from "../search.ts";
import { checkQnnOptions, PERFORMANCE_MODES, type QnnOptions, readExtensionConfig } from "./options.ts";

type Settings = LoadSettings<QnnOptions>;

const QNN_SDK: Sdk = {
  variable: "QNN_SDK_ROOT",
  home: "/opt/qcom/aistack/qnn",
  skel: /^libQnnHtp.*Skel\.so$/,
  // The second is that of the package that `tenon install` took it from.
  versionsOf: (library) => [qnnBuildIdBeside(library), /\/qnn-([\d.]+)-[^/]*\/[^/]+$/.exec(library)?.[1]],
};

const HTP_OPTIONS = [
  "performanceMode",
  "rpcControlLatency",
  "rpcPollingTime",
  "devices",
  "sharedBuffer",
  "extensionConfig",
] as const;
const BY_FREQUENCY = { low: "power-saver", medium: "balanced", high: "high-performance" } as const;

/** Each is an option's number and then its words, as shim/backends/qnn/api.h has them. */
function powerPairs({ performanceMode, rpcControlLatency, rpcPollingTime }: QnnOptions): Pairs {
  const configs = [rpcControlLatency, rpcPollingTime].flatMap((time, index) =>
    time === undefined ? [] : [[2 + index, time]],
  );
  if (performanceMode) {
    const [scales, sleep, corner] = PERFORMANCE_MODES[performanceMode];
    const [DCVS, CLIENT, SET, KEEP, PERFORMANCE] = [1, 0, 1, 0, 0x10];
    const clock = [SET, corner, corner, corner];
    configs.unshift([DCVS, CLIENT, SET, Number(scales), PERFORMANCE, SET, sleep, KEEP, 0, ...clock, ...clock]);
  }
  return configs.map((words) => ["power", words.join(" ")]);
}

/** A frequency is only a hint, so a device that cannot set its clocks is tried again without. */
function clocksToTry(options: QnnOptions, frequency: Settings["frequency"]): Pairs[] {
  const given = powerPairs(options);
  if (!frequency || options.performanceMode) return [given];
  return [powerPairs({ ...options, performanceMode: BY_FREQUENCY[frequency] }), given];
}

function corePairs(wanted: QnnOptions["devices"], present: readonly DeviceInfo[]): Pairs {
  const cores = (wanted ?? []).flatMap(({ id, cores }) => {
    const device = present.find((known) => known.id === id);
    if (device?.cores.length && (cores ?? []).every((core) => device.cores.includes(core)))
      return (cores ?? device.cores).map((core) => `${id} ${core}`);
    const list = present.map((known) => `device ${known.id} with cores [${known.cores.join(", ")}]`).join("; ");
    throw new TenonError(
      "UNSUPPORTED",
      `QNN has no HTP device ${id}${cores ? ` with cores [${cores.join(", ")}]` : ""}; it has ${list}`,
    );
  });
  return [...new Set(cores)].sort().map((core) => ["core", core]);
}

/** Unless something says which, the file goes to the first processor that takes it. */
function chooseDevices(settings: Settings): readonly DeviceInfo[] {
  const forHtp = HTP_OPTIONS.find((key) => settings.options[key]);
  // On Qualcomm's chips, "dsp" and "npu" are one device.
  const accelerator = settings.accelerator === "dsp" ? "npu" : (settings.accelerator ?? (forHtp && "npu"));
  if (forHtp && accelerator !== "npu")
    throw unsupported(settings, `take qnn.${forHtp} on the ${accelerator}; it is for the HTP`);
  return accelerator ? devicesFor({ ...settings, accelerator }) : settings.devices;
}

function checkLibrary(settings: Settings): void {
  const [path] = settings.paths;
  if (!settings.options.allowNativeCode)
    throw invalid(
      "A model .so is native code, which can do anything that this process can. If you trust it, pass { qnn: { allowNativeCode: true } }",
    );
  if (!path) throw unsupported(settings, "load a model .so from memory; give it a path");
  const damage = findDamage(path);
  if (damage) throw new TenonError("INVALID_MODEL", `Cannot load ${path}: ${damage}`);
}

function plan(settings: Settings): LoadPlan {
  const { format, verbose, options: given } = settings;
  if (settings.threads) throw unsupported(settings, "take a number of threads");
  checkPrecision(settings, [], ", which is chosen when a model is converted");
  if (format === "library") checkLibrary(settings);

  const devices = chooseDevices(settings);
  const options = {
    ...(given.extensionConfig && readExtensionConfig(given.extensionConfig, format === "binary")),
    ...given,
  };
  const common = [
    ...pairsOf({ format, verbose, batch: options.batchSize, "shared-buffer": options.sharedBuffer }),
    ...corePairs(options.devices, devices),
  ];
  const firsts = options.devices
    ? devices.filter(({ id }) => id === options.devices?.[0].id)
    : devices.filter(({ name }, index) => devices[index - 1]?.name !== name);
  return {
    attempts: firsts.flatMap((device) =>
      clocksToTry(options, device.accelerator === "npu" ? settings.frequency : undefined).map((clocks) => ({
        device,
        options: [["processor", device.name], ...common, ...clocks],
      })),
    ),
    inMemory: [format !== "library"],
  };
}

export const descriptor: BackendDescriptor<QnnOptions> = {
  title: "QNN",
  libraryPattern: /^libQnnSystem\.so$/,
  libraries: ["libQnnSystem.so"],
  sdkFolders: () => sdkFolders(QNN_SDK),
  arrange: (candidates, { version }) => arrangeSdks(QNN_SDK, candidates, version),
  recipes: onDemand(import.meta.url, () => require("./recipes.ts").recipes),
  environment: (library) => skelEnvironment(QNN_SDK, library),
  checkOptions: checkQnnOptions,
  plan,
};
