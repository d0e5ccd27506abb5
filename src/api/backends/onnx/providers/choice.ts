// Turns the providers or the accelerator that a config asks for into lists of providers that are ready to start.
import { fs } from "../../../../base/builtins.ts";
import { codeOf, invalid, messageOf, showAll, TenonError } from "../../../../base/error.ts";
import { onDemand } from "../../../../base/on-demand.ts";
import type { Accelerator, LoadSettings, Precision } from "../../descriptor.ts";
import { checkPrecision, pairsOf, repeated } from "../../planning.ts";
import { findDamage } from "../../search.ts";
import { KNOWN, type Provider } from "./list.ts";
import type { Ready, SetUp, VendorOptions } from "./setup.ts";

type Settings = LoadSettings<{ providers: Provider[] }>;

const setups = onDemand<typeof import("./by-name.ts")>(import.meta.url, () => require("./by-name.ts"));

/** A plugin tells what it drives only once it is loaded, so each kind is tried. */
const PLUGIN_KINDS: readonly Accelerator[] = ["npu", "gpu", "cpu"];

/** This is N in 1.N. */
export function releaseOf(version: string): number {
  const [major, minor] = version.split(".").map(Number);
  return major > 1 ? Number.POSITIVE_INFINITY : minor;
}

/** On Qualcomm's chips, "dsp" and "npu" are one device. */
const kindFor = (name: string, accelerator: Accelerator): Accelerator =>
  name === "qnn" && accelerator === "dsp" ? "npu" : accelerator;

const kindsOf = (name: string) => (KNOWN.get(name)?.slice(1) ?? []) as Accelerator[];

function kindsToTry({ name, plugin }: Provider, asked: Accelerator | undefined): readonly Accelerator[] {
  const isOpen = plugin && (!KNOWN.has(name) || name === "openvino");
  if (asked && (!KNOWN.has(name) || kindsOf(name).includes(kindFor(name, asked)))) return [kindFor(name, asked)];
  return isOpen ? PLUGIN_KINDS : [kindsOf(name)[0] ?? "cpu"];
}

/** A known plugin may take its name from the registration, and its options' prefix from that. */
function nameInC({ name, plugin }: Provider): string {
  const [known] = KNOWN.get(name) ?? [];
  if (!plugin) return known ?? name;
  return known && !/ExecutionProvider$/.test(plugin.name) ? `${known}ExecutionProvider` : plugin.name;
}

/** The first provider must have the precision. A later one, which takes what is left, may keep float32. */
function prepare(provider: Provider, kinds: readonly Accelerator[], settings: Settings, isFirst: boolean): Ready {
  const { name, plugin } = provider;
  const own = name === "cpu" ? undefined : setups().SETUPS.get(name);
  const setUp: SetUp = own ?? (() => ({ cache: plugin ? "context" : undefined }));
  const setUpFor = (precision: Precision | undefined) =>
    setUp({ ...provider, accelerator: kinds[0], precision, release: releaseOf(settings.version), settings });
  let setup = setUpFor(settings.precision);
  const { lower = [] } = setup;
  if (isFirst) checkPrecision(settings, lower, name === "cpu" ? " on the cpu" : ` with the ${name} provider`);
  else if (!["float32", undefined, ...lower].includes(settings.precision)) setup = setUpFor(undefined);

  const argument = plugin ? undefined : setup.argument;
  const options = new Map([...pairsOf(setup.defaults ?? {}), ...provider.options, ...pairsOf(setup.overrides ?? {})]);
  const pairs = (more: VendorOptions = {}) => [
    ...pairsOf({
      provider: nameInC(provider),
      "provider-argument": argument,
      "provider-library": plugin?.library,
      "provider-device": plugin && [...new Set(setup.deviceKinds ?? kinds)].join(" or "),
    }),
    ...repeated("provider-needs", setup.needs ?? []),
    ...[...options, ...pairsOf(more)].flatMap(([key, value]) => repeated(`provider.${key}`, [value])),
  ];
  const { accelerator = kinds[0], environment, cache } = setup;
  return { ...provider, options, accelerator, environment, cache, pairs: name === "cpu" ? () => [] : pairs };
}

/** Leaves out the candidates that refuse, unless all do. */
function thoseThatCan<T>(candidates: readonly T[], make: (candidate: T) => Ready[]): Ready[][] {
  const refusals: unknown[] = [];
  const lists = candidates.flatMap((candidate) => {
    try {
      return [make(candidate)];
    } catch (error) {
      if (codeOf(error) !== "UNSUPPORTED") throw error;
      refusals.push(error);
      return [];
    }
  });
  if (lists.length === 0) throw refusals[0];
  return lists;
}

function notInBuild(what: string, { devices, version, library }: Settings): TenonError {
  const names = showAll(devices.map(({ name }) => name));
  return new TenonError(
    "UNSUPPORTED",
    `ONNX Runtime ${version} at ${library} has no ${what}; it has ${names}. Give libraryPath a build that does, or give a provider its plugin's library`,
  );
}

/** The system's loader crashes on a library that was cut short. */
function checkPlugin(library: string): void {
  let problem: string | undefined;
  try {
    problem = fs().statSync(library).isFile() ? findDamage(library) : "it is not a file";
  } catch (error) {
    problem = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
  }
  if (problem) throw invalid(`Cannot use ${library} as a provider's library: ${problem}`);
}

const isInBuild = (name: string, { devices }: Settings): boolean => devices.some((device) => device.name === name);

function prepareNamed([first, ...rest]: Provider[], settings: Settings): Ready[][] {
  const { accelerator: asked } = settings;
  for (const { name, plugin } of [first, ...rest])
    if (plugin) checkPlugin(plugin.library);
    else if (!isInBuild(name, settings)) throw notInBuild(`"${name}" provider`, settings);
  return thoseThatCan(kindsToTry(first, asked), (kind) => {
    const leader = prepare(first, [kind], settings, true);
    if (asked && leader.accelerator !== kindFor(first.name, asked))
      throw invalid(
        `accelerator is "${asked}", but the first provider, "${first.name}", drives the ${leader.accelerator}`,
      );
    return [leader, ...rest.map((provider) => prepare(provider, kindsToTry(provider, undefined), settings, false))];
  });
}

/** Each list is one attempt. */
export function chooseProviders(settings: Settings): Ready[][] {
  const { accelerator = "cpu", options } = settings;
  if (options.providers) return prepareNamed(options.providers, settings);
  const names = (accelerator === "cpu" ? ["cpu"] : [...KNOWN.keys()]).filter(
    (name) => isInBuild(name, settings) && kindsOf(name).includes(kindFor(name, accelerator)),
  );
  if (names.length === 0) throw notInBuild(`provider for the ${accelerator}`, settings);
  return thoseThatCan(names, (name) => [
    prepare({ name, options: new Map() }, [kindFor(name, accelerator)], settings, true),
  ]);
}
