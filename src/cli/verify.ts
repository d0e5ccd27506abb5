// Runs a converted model and its ONNX original on the same inputs, and prints what a bug report needs.
import { statSync } from "node:fs";
import { release, type } from "node:os";
import { basename } from "node:path";
import { Board } from "../api/backends/board.ts";
import type { BackendName } from "../api/backends/list.ts";
import { allBackends, backendNamed } from "../api/backends/registry.ts";
import type { Config } from "../api/interpreter/config.ts";
import { Interpreter } from "../api/interpreter/with-native.ts";
import { showShape } from "../api/tensor/shape.ts";
import { showAll } from "../base/error.ts";
import { platformName } from "../base/places.ts";
import { withoutUrlSecrets } from "../base/secrets.ts";
import { version } from "../base/version.ts";
import { hostName } from "../ffi/shim.ts";
import { compareModels } from "./agreement.ts";
import { describeFinding, findingsOf, noteOn } from "./boards.ts";
import { type Command, numberFlag, printable, table, UsageError } from "./command.ts";
import { summariseDelegate } from "./delegates.ts";
import { INPUT_FLAGS } from "./inputs.ts";
import { configOf, describePlacement, guarded, MODEL_FLAGS, MODEL_OPERANDS, sourceOf } from "./model.ts";
import { showTime, TIMING_FLAGS, type Timing, timerFor } from "./timing.ts";
import { SEARCH_FLAGS, search, searchSettings } from "./verify-search.ts";

/** A cosine of about 0.99, which a well quantised model reaches. */
const USUAL_TOLERANCE = 0.15;

/** The reference gets the same values, so no vendor may normalise them again. */
function withoutPreprocessing(config: Config): Config {
  const own = allBackends().flatMap(({ name, withoutPreprocessing: options }) =>
    options ? [[name, { ...options, ...config[name as BackendName] }]] : [],
  );
  return { ...config, ...Object.fromEntries(own) };
}

const showPair = ({ name, reference }: { name: string; reference: string }): string =>
  name === reference ? name : `${name} (${reference})`;

function describeOutputs({
  outputs,
  missing,
  uncompared,
}: Omit<Awaited<ReturnType<typeof compareModels>>, "tensors">): string {
  const header = ["output", "shape", "max error", "mean error", "relative error", "cosine", ""];
  const rows = outputs.map((output) => [
    showPair(output),
    showShape(output.shape),
    ...[output.maxError, output.meanError, output.relativeError].map((error) => error.toPrecision(3)),
    output.cosine.toFixed(6),
    `${output.agrees ? "agrees" : "DIFFERS"}${output.arrangement === "as it is" ? "" : `, ${output.arrangement}`}`,
  ]);
  const bare = (names: string[], verdict: string) => names.map((name) => [`(${name})`, "", "", "", "", "", verdict]);
  return table([header, ...rows, ...bare(missing, "MISSING"), ...bare(uncompared, "not compared")]);
}

function describeSide(file: string, model: Interpreter, timing: Timing) {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  const name = basename(withoutUrlSecrets(file));
  const line = `${name}${size ? `, ${size} bytes` : ""}: ${describePlacement(model)}`;
  const time = `${showTime(timing.p50)} (p99 ${showTime(timing.p99)}, ${timing.runs} runs)`;
  return { line, time, json: { file: name, size, placement: model.placement, ...timing } };
}

function describeMachine(): Record<string, string | undefined> {
  return {
    tenon: version,
    host: `${hostName} ${process.versions[hostName]}`,
    system: `${type()} ${release()}, ${platformName()}`,
    board: new Board().read("/proc/device-tree/model"),
  };
}

export const verify: Command = {
  summary: "Compare a converted model's answers with its ONNX original's",
  operands: MODEL_OPERANDS,
  flags: {
    against: { value: "FILE", help: "the ONNX model that it was made from; --input and --shape are in its terms" },
    tolerance: { value: "X", help: `the largest relative error that agrees (${USUAL_TOLERANCE})` },
    ...INPUT_FLAGS,
    ...SEARCH_FLAGS,
    ...TIMING_FLAGS,
    ...MODEL_FLAGS,
  },
  async run(operands, flags) {
    const against = flags.against as string | undefined;
    if (!against) throw new UsageError("verify needs --against REFERENCE.onnx");
    const [time, tolerance] = [timerFor(flags), numberFlag(flags, "tolerance", "any") ?? USUAL_TOLERANCE];
    const searching = searchSettings(flags);
    const config = configOf(flags);
    const opened = [await Interpreter.open(sourceOf(operands), await guarded(withoutPreprocessing(config)))];
    try {
      opened.push(
        await Interpreter.open(against, await guarded({ backend: "onnx", implementation: config.implementation })),
      );
      const [model, reference] = opened;
      const { tensors, ...found } = await compareModels(model, reference, flags, tolerance);
      const [own, original] = [operands[0], against].map((file, at) =>
        describeSide(file, opened[at], time(opened[at])),
      );
      const searched = searching && (await search(opened, { bridge: found, tensors, tolerance }, flags, searching));
      const agree = found.agree && !searched?.json.disagreement;

      const { backend, library, version: itsVersion } = model.placement;
      const note = noteOn(backendNamed(backend));
      const findings = findingsOf(backendNamed(backend), {
        library,
        version: itsVersion,
        origin: "",
        devices: model.devices,
      });
      const machine = describeMachine();
      const facts = [
        ...Object.entries(machine),
        ["model", own.line],
        ["library", `${library}${note ? ` (${note})` : ""}`],
        ...model.delegates.map((delegation) => ["", summariseDelegate(delegation)]),
        ...findings.map((finding) => ["", describeFinding(finding)]),
        ["reference", original.line],
        [
          "inputs",
          (flags.input as string[] | undefined)?.map((file) => basename(file)).join(", ") ??
            "made up; real ones, by --input, tell more",
        ],
        ...found.inputs
          .filter(({ name, reference, arrangement }) => name !== reference || arrangement !== "as it is")
          .map((input) => ["", `${showPair(input)}: ${input.arrangement}`]),
        ["time", `${own.time}, and the reference ${original.time}`],
      ];
      const verdict =
        found.missing.length > 0
          ? `The model has no output for the reference's ${showAll(found.missing)}.`
          : `${found.agree ? "Every output is" : "Not every output is"} within a relative error of ${tolerance}.`;
      return {
        text: [
          table(facts.filter(([, text]) => text) as string[][]),
          describeOutputs(found),
          printable(verdict),
          ...(searched ? [searched.text.split("\n").map(printable).join("\n")] : []),
        ].join("\n\n"),
        json: {
          ...found,
          agree,
          search: searched?.json,
          tolerance,
          model: own.json,
          reference: original.json,
          delegates: model.delegates,
          findings,
          ...machine,
        },
        failed: !agree,
      };
    } finally {
      await Promise.all(opened.map((each) => each.close()));
    }
  },
};
