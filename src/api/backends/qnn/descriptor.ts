// The descriptor of Qualcomm's QNN. shim/backends/qnn/ reads the options that it sends.

import { path } from "../../../base/builtins.ts";
import { invalid, showAll, TenonError } from "../../../base/error.ts";
import { onDemand } from "../../../base/on-demand.ts";
import { Board, findCompanion } from "../board.ts";
import type {
  Accelerator,
  BackendDescriptor,
  DeviceInfo,
  LoadAttempt,
  LoadPlan,
  LoadSettings,
  Pairs,
  Wish,
} from "../descriptor.ts";
import { pairsOf, unsupported } from "../planning.ts";
import { cacheOf } from "../qualcomm-cache.ts";
import { arrangeSdks, sdkFolders, skelEnvironment } from "../qualcomm-sdk.ts";
import { byVersion, findDamage } from "../search.ts";
import { explainQnn, inspectQnn } from "./board.ts";
import { checkQnnOptions, PERFORMANCE_MODES, type QnnOptions, readExtensionConfig } from "./options.ts";
import { QNN_SDK } from "./sdk.ts";

type Settings = LoadSettings<QnnOptions>;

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

const refusal = (what: string) => new TenonError("UNSUPPORTED", `QNN cannot ${what}`);

/** A chip's HTP computes floats in float16. The emulator, which has no stub, keeps float32. */
const isOnChip = (wish: Wish<QnnOptions>): boolean => findCompanion(new Board(), wish, QNN_SDK.stub) !== undefined;

/** The accelerator that the config asks for in any way. On Qualcomm's chips, "dsp" and "npu" are one device. */
function acceleratorOf({ accelerator, precision, options }: Wish<QnnOptions>): Accelerator | undefined {
  const forHtp = HTP_OPTIONS.find((key) => options[key]);
  const named = accelerator === "dsp" ? "npu" : accelerator;
  if (forHtp && named && named !== "npu") throw refusal(`take qnn.${forHtp} on the ${named}; it is for the HTP`);
  return named ?? (forHtp || precision === "float16" ? "npu" : undefined);
}

function checkPrecision(wish: Wish<QnnOptions>): void {
  const { precision = "float32", format } = wish;
  if (precision === "float32") return;
  const where =
    format === "binary"
      ? ", which is chosen when a model is compiled"
      : precision === "float16"
        ? ", except on a chip's HTP"
        : "";
  if (precision !== "float16" || format === "binary" || acceleratorOf(wish) !== "npu" || !isOnChip(wish))
    throw refusal(`compute a float32 model in ${precision}${where}; leave precision out`);
}

/** Unless something says which, the file goes to the first processor that takes it. */
function chooseDevices(wish: Wish<QnnOptions>): readonly DeviceInfo[] {
  const wanted = acceleratorOf(wish);
  const found = wish.devices.filter(({ accelerator }) => !wanted || accelerator === wanted);
  if (found.length > 0) return found;
  const reason = wanted === "cpu" || wanted === "gpu" ? "" : " It finds no Snapdragon with an HTP that it supports.";
  const names = showAll(wish.devices.map(({ name }) => name));
  throw new TenonError(
    "UNSUPPORTED",
    `QNN has no ${wanted ?? "device"} here; it has ${names}.${reason} \`tenon backends qnn\` may say more`,
  );
}

const OLDEST_FOR_DLC = "2.40";

function checkRuntime(wish: Wish<QnnOptions>): void {
  if (wish.format === "dlc" && byVersion(wish.version, OLDEST_FOR_DLC) > 0)
    throw refusal(
      `read a DLC file before ${OLDEST_FOR_DLC}, and this is ${wish.version}. Run \`tenon install qnn\`, or compile the file to a context binary`,
    );
  checkPrecision(wish);
  chooseDevices(wish);
}

/** The HTP has no float32 arithmetic, so to name it is to ask for less, unless `precision` says otherwise. */
function keepsFloat32(settings: Settings): boolean {
  return (settings.precision === "float32" || !acceleratorOf(settings)) && isOnChip(settings);
}

function checkLibrary(settings: Settings): void {
  const [file] = settings.paths;
  if (!settings.options.allowNativeCode)
    throw invalid(
      "A model .so is native code, which can do anything that this process can. If you trust it, pass { qnn: { allowNativeCode: true } }",
    );
  if (!file) throw unsupported(settings, "load a model .so from memory; give it a path");
  const damage = findDamage(file);
  if (damage) throw new TenonError("INVALID_MODEL", `Cannot load ${file}: ${damage}`);
}

const COMPILERS: Readonly<Record<string, readonly string[]>> = {
  htp: ["libQnnHtp.so", "libQnnHtpPrepare.so"],
  gpu: ["libQnnGpu.so"],
};

function attemptOn(device: DeviceInfo, given: Pairs, settings: Settings): LoadAttempt {
  const { name } = device;
  const options = [...pairsOf({ processor: name, "keep-float32": name === "htp" && keepsFloat32(settings) }), ...given];
  const compilers = COMPILERS[name]?.map((file) => path().join(path().dirname(settings.library), file));
  const compiles = compilers && settings.format !== "binary";
  return { device, options, cache: compiles ? cacheOf(options, "context", compilers) : undefined };
}

function plan(settings: Settings): LoadPlan {
  const { format, verbose, options: given } = settings;
  if (settings.threads) throw unsupported(settings, "take a number of threads");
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
      clocksToTry(options, device.accelerator === "npu" ? settings.frequency : undefined).map((clocks) =>
        attemptOn(device, [...common, ...clocks], settings),
      ),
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
  inspectBoard: inspectQnn,
  explain: explainQnn,
  checkOptions: checkQnnOptions,
  checkRuntime,
  plan,
};
