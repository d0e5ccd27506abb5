import assert from "node:assert/strict";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { backendNamed } from "../../../../src/api/backends/registry.ts";
import { surveyBackend } from "../../../../src/api/backends/survey.ts";
import { isPresent } from "../../../support/assets.ts";
import { compileText } from "../../../support/compiler.ts";
import { doubleFile } from "../../../support/doubles/kit.ts";
import { fixture } from "../../../support/models.ts";
import { folderWith, runProgram, runScript, withEmptyCache } from "../../../support/process.ts";
import { testUnless, testWith } from "../../../support/test.ts";
import { branchesDlc, snpeDouble } from "./rows.ts";

/** A real SNPE would be found beside the doubles. */
const searching = (needs, name, body) =>
  isPresent("snpe") ? testUnless("SNPE is installed", name, body) : testWith(needs, name, body);

const TARGET = process.arch === "arm64" ? "lib/aarch64-oe-linux-gcc11.2" : "lib/x86_64-linux-clang";
/** The real QNN cannot read the double's files.  */
const doubleDlc = () => doubleFile("model.dlc", branchesDlc());
const forDouble = (config) => ({ file: doubleDlc(), snpe: {}, ...config });
const forQnn = (config) => ({ file: fixture("branches/model.dlc"), ...config });
const qnnLibrary = () => surveyBackend(backendNamed("qnn")).runtime.library;

/** Each step is a file and its config, or a variable to read; each has the line, or the pattern, that it must give. */
async function assertSteps(env, steps) {
  const lines = (
    await runProgram("test/api/backends/snpe/snpe.program.ts", [JSON.stringify(steps.map(([step]) => step))], { env })
  ).split("\n");
  for (const [index, [, wanted]] of steps.entries())
    (wanted instanceof RegExp ? assert.match : assert.equal)(lines[index], wanted);
}

/** An SDK's folder, whose double says that it is this version of four characters. */
function sdkOf(version, { name = "sdk", hasBuildId = true } = {}) {
  const library = readFileSync(snpeDouble());
  library.write(hasBuildId ? version : `${version}.0.4541\0`, library.indexOf("2.29.0.2411"));
  const files = {
    [`${name}/${TARGET}/libSNPE.so`]: library,
    [`${name}/lib/hexagon-v73/unsigned/libSnpeHtpV73Skel.so`]: "",
  };
  return join(folderWith(files), name);
}

function snpe1() {
  const source =
    "int _ZN3zdl4SNPE11SNPEFactory18isRuntimeAvailableENS_8DlSystem9Runtime_tE(int runtime) { return !runtime; }";
  return folderWith({ [`${TARGET}/libSNPE.so`]: readFileSync(compileText(source)) });
}

searching(
  [],
  "with test doubles of SNPE: the highest wins, a version can be named, and a process gets only one",
  async () => {
    const [older, newer] = [sdkOf("2.16"), sdkOf("2.29")];
    const env = { QAIRT_SDK_ROOT: older, SNPE_ROOT: newer, ADSP_LIBRARY_PATH: "/mine" };
    const named = (version) => forDouble({ snpe: { version } });
    const skelsOf = (sdk) => join(sdk, "lib/hexagon-v73/unsigned");
    await Promise.all([
      assertSteps(env, [
        [forDouble(), "snpe 2.29"],
        ["ADSP_LIBRARY_PATH", `${skelsOf(newer)};/mine`],
        [named("2.29.0"), "snpe 2.29"],
        [named("2.2"), /^BACKEND_NOT_FOUND.*version 2\.29\.0\.\d+, not 2\.2 /],
        [named("2.16"), /^BACKEND_NOT_FOUND.*only one SNPE, and this one has 2\.29/],
      ]),
      assertSteps({ ...env, DSP_LIBRARY_PATH: "/newer" }, [
        [named("2.16"), "snpe 2.16"],
        [forDouble(), "snpe 2.16"],
        [named("2.29"), /only one SNPE/],
        // The SDK that was refused has not put its own first.
        ["DSP_LIBRARY_PATH", new RegExp(`^${skelsOf(older)};(.*;)?/newer$`)],
      ]),
    ]);
  },
);

searching([], "with a test double of SNPE: one with no build id goes by its folder's name, which is then checked", () =>
  assertSteps({ SNPE_ROOT: sdkOf("2.10", { name: "snpe-2.11.0.4651", hasBuildId: false }) }, [
    [forDouble({ snpe: { version: "2.10" } }), /^BACKEND_NOT_FOUND.*version 2\.11\.0\.4651, not 2\.10/],
    [forDouble({ snpe: { version: "2.11" } }), /^BACKEND_NOT_FOUND.*is SNPE 2\.10\.0\.4541, not 2\.11/],
    [forDouble({ snpe: { version: "2" } }), "snpe 2.10"],
  ]),
);

searching(["qnn"], "with a test double of SNPE 1.x: it is unsupported, and hides neither a 2.x nor QNN", async () => {
  const env = { QAIRT_SDK_ROOT: snpe1() };
  const refusal = /^UNSUPPORTED.*SNPE 1\.x, which has no C API\. Install SNPE 2/;
  const both = { ...env, SNPE_ROOT: sdkOf("2.10", { hasBuildId: false }) };
  const backends = async (env) => {
    const { code, stdout, stderr } = await runScript("src/cli/main.ts", ["backends", "snpe"], { env });
    assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
    return stdout;
  };
  const [alone, passed] = await Promise.all([
    backends(env),
    backends(both),
    assertSteps(env, [
      [forQnn({ backend: "snpe" }), refusal],
      [forQnn({ libraryPath: join(env.QAIRT_SDK_ROOT, TARGET, "libSNPE.so") }), refusal],
      [forQnn({ libraryPath: join(env.QAIRT_SDK_ROOT, TARGET) }), refusal],
      [forQnn(), /^qnn /],
    ]),
    assertSteps(both, [[forDouble(), "snpe 2.10"]]),
  ]);
  assert.match(alone, /SNPE is not found \(tested against a double, not on hardware\)[\s\S]*tried .*SNPE 1\.x/);
  assert.match(passed, /SNPE 2\.10\.0\.4541 [\s\S]*devices: cpu, dsp\n {2}passed over .*SNPE 1\.x/);
});

searching(
  ["qnn"],
  "with a test double of SNPE and the real QNN: a DLC goes to QNN unless something says SNPE",
  async () => {
    const [sdk, qnn] = [sdkOf("2.29"), qnnLibrary()];
    const libSnpe = join(sdk, TARGET, "libSNPE.so");
    const both = folderWith();
    symlinkSync(libSnpe, join(both, "libSNPE.so"));
    for (const file of readdirSync(dirname(qnn))) symlinkSync(join(dirname(qnn), file), join(both, file));
    await assertSteps({ SNPE_ROOT: sdk }, [
      [forQnn(), /^qnn /],
      [forQnn({ snpe: {}, qnn: {} }), /^qnn /],
      [forDouble(), "snpe 2.29"],
      ...[libSnpe, dirname(libSnpe)].map((libraryPath) => [{ file: doubleDlc(), libraryPath }, "snpe 2.29"]),
      [forDouble({ libraryPath: libSnpe, qnn: {} }), "snpe 2.29"],
      // This QNN has no library for the CPU.
      [{ file: doubleDlc(), accelerator: "cpu" }, "snpe 2.29"],
      [forQnn({ accelerator: "gpu" }), /^UNSUPPORTED.*SNPE cannot start gpu/],
      [forQnn({ backend: "qnn" }), /^qnn /],
      [forQnn({ qnn: { performanceMode: "burst" } }), /^qnn /],
      ...[qnn, dirname(qnn), join(dirname(qnn), "libQnnHtp.so")].map((libraryPath) => [
        forQnn({ libraryPath }),
        /^qnn /,
      ]),
      [forQnn({ backend: "qnn", libraryPath: libSnpe }), /^BACKEND_NOT_FOUND Cannot load QNN/],
      [forDouble({ backend: "snpe", libraryPath: qnn }), /^BACKEND_NOT_FOUND Cannot load SNPE.*not SNPE 2/],
      // A file that QNN refuses is not sent on.
      [{ file: doubleDlc() }, /^UNSUPPORTED.*try \{ backend: "snpe" \}.* \| .+/],
    ]);
    await assertSteps({}, [[forQnn({ libraryPath: both }), /^qnn /]]);
  },
);

searching(["qnn"], "with no SNPE, a DLC runs through QNN unless something says SNPE", () =>
  assertSteps({}, [
    [forQnn(), /^qnn /],
    [forQnn({ snpe: { outputs: ["probs"] }, qnn: {} }), /^qnn /],
    [forQnn({ backend: "snpe" }), /^BACKEND_NOT_FOUND Cannot load SNPE(?!.*QNN)/],
    [
      forQnn({ snpe: { outputs: ["probs"] } }),
      /^BACKEND_NOT_FOUND Cannot load SNPE.*options only for snpe; with qnn: \{\}/,
    ],
  ]),
);

searching([], "with neither SNPE nor QNN, a DLC's error names both", () =>
  assertSteps(withEmptyCache({ TENON_BACKEND_LIBRARY_DIR: folderWith() }), [
    [
      forQnn(),
      /^BACKEND_NOT_FOUND .*model\.dlc: it needs QNN or SNPE \| Cannot load QNN .*no QNN library.* \| Cannot load SNPE .*no SNPE library/,
    ],
  ]),
);
