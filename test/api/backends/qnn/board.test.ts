import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Board } from "../../../../src/api/backends/board.ts";
import { QNN_SDK } from "../../../../src/api/backends/qnn/sdk.ts";
import { sdkFolders } from "../../../../src/api/backends/qualcomm-sdk.ts";
import { backendNamed } from "../../../../src/api/backends/registry.ts";
import { surveyBackend } from "../../../../src/api/backends/survey.ts";
import { describeFinding } from "../../../../src/cli/boards.ts";
import { ROWS } from "../../../conformance/rows.ts";
import { openBranches } from "../../../support/branches.ts";
import { compileLibrary } from "../../../support/compiler.ts";
import { doubleFile } from "../../../support/doubles/kit.ts";
import { invalid, tenonError } from "../../../support/expect.ts";
import { folderWith, runProgram } from "../../../support/process.ts";
import { test, testWith } from "../../../support/test.ts";
import { branchesDlc, snpeDouble } from "../snpe/rows.ts";
import { inOwnProcess } from "./process.ts";

const [HTP, DLC] = ["QNN's HTP emulator", "QNN's HTP emulator, DLC"];
const row = ROWS[HTP];
const TARGET = process.arch === "arm64" ? "lib/aarch64-oe-linux-gcc11.2" : "lib/x86_64-linux-clang";
const unsupported = (...parts) => tenonError("UNSUPPORTED", ...parts);
const onBoard = (name, body) => testWith(["qnn"], `with a test double of a board: ${name}`, body);
const built = (name, ...flags) => readFileSync(compileLibrary(join(import.meta.dirname, name), ...flags, "-ldl"));

const libraries = {};

/** An SDK of doubles in front of the real emulator. With `providerBytes`, its libQnnSystem is one too. */
function boardWith(files = {}, providerBytes = undefined) {
  const system = surveyBackend(backendNamed("qnn")).runtime.library;
  const real = dirname(system);
  libraries[`${TARGET}/libQnnHtp.so`] ??= built("board.c", `-DREAL_HTP="${real}/libQnnHtp.so"`);
  libraries["rpc/libcdsprpc.so"] ??= built("board.c");
  const own = providerBytes && {
    [`${TARGET}/libQnnSystem.so`]: built("system.c", `-DREAL_SYSTEM="${system}"`, `-DPROVIDER_BYTES=${providerBytes}`),
  };
  const sdk = folderWith({ ...libraries, ...own, ...files });
  const libraryPath = join(sdk, TARGET);
  if (!own) symlinkSync(system, join(libraryPath, "libQnnSystem.so"));
  return { sdk, libraryPath, real, env: { LD_LIBRARY_PATH: `${join(sdk, "rpc")}:${real}` } };
}

/** The first line, which has the skel path, is left out. */
async function linesOn({ libraryPath, env }, name, configs, more) {
  const lines = await inOwnProcess(
    name,
    configs.map((config) => ({ libraryPath, ...config })),
    { ...env, ...more },
  );
  return lines.slice(1);
}

onBoard("an SDK's skel libraries are found, and shared buffers and clocks are set", async () => {
  const htp = {
    devices: [{ soc_id: 35, cores: [{ core_id: 0, perf_profile: "high_performance", rpc_control_latency: 100 }] }],
    graphs: [{ vtcm_mb: 2 }],
  };
  const { sdk, libraryPath, env } = boardWith({
    "lib/hexagon-v68/unsigned/libQnnHtpV68Skel.so": "",
    "lib/hexagon-v73/unsigned/libQnnHtpV73Skel.so": "",
    "config/outer.json": `\ufeff${JSON.stringify({ backend_extensions: { shared_library_path: "unused.so", config_file_path: "htp.json" } })}\r\n`,
    "config/htp.json": JSON.stringify(htp),
    "config/odd.json": JSON.stringify({ devices: [{ pd_session: "signed" }] }),
    "config/cut.json": "{",
  });
  const from = (file, more) => ({ qnn: { extensionConfig: join(sdk, "config", file), ...more } });
  const configs = [
    { qnn: { sharedBuffer: true } },
    from("outer.json"),
    from("htp.json", { performanceMode: "balanced" }),
  ];
  assert.deepEqual(
    await inOwnProcess(
      HTP,
      configs.map((config) => ({ libraryPath, ...config })),
      { ...env, ADSP_LIBRARY_PATH: "/mine" },
    ),
    [
      `skels: ${sdk}/lib/hexagon-v73/unsigned;${sdk}/lib/hexagon-v68/unsigned;/mine`,
      ...["shared image", "shared skip", "shared features", "shared probs", "2.51 htp"],
      ...["clocks: own client, scaling 0, sleep 100, bus 80, core 80", "option 2: 100", "2.51 htp"],
      ...["clocks: own client, scaling 1, sleep 1000, bus 70, core 70", "option 2: 100", "2.51 htp"],
    ],
  );
  await assert.rejects(openBranches(row, undefined, from("odd.json")), unsupported("odd.json", '"pd_session"'));
  await assert.rejects(openBranches(ROWS[DLC], undefined, from("htp.json")), unsupported('"graphs"'));
  for (const file of ["cut.json", "absent.json"])
    await assert.rejects(openBranches(row, undefined, from(file)), invalid(file));
});

onBoard("each fault of the device is named, with QNN's own words", async () => {
  const board = boardWith();
  const faults = {
    fastrpc: /FastRPC library\. .*libcdsprpc\.so.*QNN says: .*Failed in loading stub/,
    stub: /This chip needs libQnnHtpV73Stub\.so beside.*QNN says: .*Failed in loading stub/,
    mixed: /stub library is from another SDK.*QNN says: .*detected \(v2\.25/,
    skel: /DSP cannot load libQnnHtpV73Skel\.so.*ADSP_LIBRARY_PATH.*QNN says: .*0x80000406/,
    node: /cannot reach the DSP.*tenon backends qnn.*QNN says: .*effective domain/,
    chip: /QNN has no device here; it has none\. It finds no Snapdragon/,
  };
  for (const [fault, wanted] of Object.entries(faults)) {
    const env = { BOARD_FAULT: fault, ...(fault === "fastrpc" && { LD_LIBRARY_PATH: board.real }) };
    const [line] = await linesOn(board, HTP, [{}], env);
    assert.match(line, new RegExp(`^UNSUPPORTED .*${wanted.source}`));
    assert.equal(line.includes("ADSP_LIBRARY_PATH"), fault === "skel");
  }
});

onBoard("a DLC is composed on SDK 2.40 and on later ones whose interface has any size", async () => {
  for (const [api, version, bytes] of [
    [30, "2.40", 592],
    [33, "2.44", 600],
    [44, "2.60", 704],
  ])
    assert.deepEqual(await linesOn(boardWith({}, bytes), DLC, [{}], { BOARD_SDK: `${api} v${version}.0` }), [
      `${version} htp`,
    ]);
});

onBoard("a DLC goes on to SNPE where QNN is too old for it, or finds no HTP", async () => {
  const { libraryPath, env } = boardWith();
  symlinkSync(snpeDouble(), join(libraryPath, "libSNPE.so"));
  const step = { file: doubleFile("model.dlc", branchesDlc()), libraryPath };
  for (const [more, reason] of [
    [{ BOARD_SDK: "27 v2.36.0" }, /^UNSUPPORTED QNN cannot read a DLC file before 2\.40, and this is 2\.36/],
    [{ BOARD_FAULT: "chip" }, /^UNSUPPORTED QNN has no device/],
  ]) {
    const steps = JSON.stringify([step, { ...step, backend: "qnn" }]);
    const output = await runProgram("test/api/backends/snpe/snpe.program.ts", [steps], { env: { ...env, ...more } });
    const [, chosen, named] = output.split("\n");
    assert.equal(chosen, "snpe 2.29");
    assert.match(named, reason);
  }
});

onBoard("float32 goes to a chip's HTP only if that is asked for", async () => {
  const board = boardWith({ [`${TARGET}/libQnnHtpV73Stub.so`]: "" });
  const cacheFolder = folderWith();
  const asking = [{ accelerator: "npu", cacheFolder }, { precision: "float16" }, { qnn: { devices: [{ id: 0 }] } }];
  const others = [{ cacheFolder }, { accelerator: "npu", precision: "float32" }];
  const lines = await linesOn(board, DLC, [...asking, ...others]);
  assert.deepEqual(lines.slice(0, 3), Array(3).fill("2.51 htp"));
  for (const index of [3, 4])
    assert.match(lines[index], /^UNSUPPORTED .*float32 parts in float16.*precision: "float16"/);

  const [compiled, lowered] = await linesOn(board, HTP, [{ precision: "float32" }, { precision: "float16" }]);
  assert.equal(compiled, "2.51 htp");
  assert.match(lowered, /^UNSUPPORTED .*chosen when a model is compiled/);

  const [INPUT, INNER] = [0, 3].map((role) => ["-DPER_AXIS", `-DFLOAT_ROLE=${role}`]);
  const files = [[], INNER, INPUT].map((flags) => compileLibrary(join(import.meta.dirname, "model.c"), ...flags));
  const [floats, mixed, bytes] = await linesOn(
    board,
    DLC,
    files.map((file) => ({ file, qnn: { allowNativeCode: true } })),
  );
  for (const line of [floats, mixed]) assert.match(line, /^UNSUPPORTED .*float32 parts in float16/);
  assert.equal(bytes, "2.51 htp");
});

onBoard("a hit in the cacheFolder compiles nothing, and a run logs only errors", async () => {
  const [board, configs] = [boardWith(), [{ cacheFolder: folderWith() }]];
  const ran = ["runs at log level 1", "2.51 htp"];
  for (const wanted of [["compiles", ...ran], ran])
    assert.deepEqual(await linesOn(board, DLC, configs, { BOARD_TRACE: "1" }), wanted);
});

test("on arm64, an SDK's folders are tried from the newest compiler's to the oldest's", () => {
  const wanted = ["oe-linux-gcc11.2", "ubuntu-gcc9.4", "oe-linux-gcc9.3", "oe-linux-gcc8.2", "ubuntu-gcc7.5"].map(
    (name) => `aarch64-${name}`,
  );
  const names = [...wanted, "aarch64-android", "x86_64-linux-clang"];
  const home = folderWith(Object.fromEntries(names.map((name) => [`2.40.0/lib/${name}/libQnnSystem.so`, ""])));
  const found = sdkFolders({ ...QNN_SDK, home }, "arm64").filter((folder) => folder.startsWith(home));
  assert.deepEqual(
    found.map((folder) => basename(folder)),
    wanted,
  );
});

test("QNN's board check looks for its own stubs and skels, and says when it finds no HTP", () => {
  const [stub, skel] = ["qnn/libQnnHtpV68Stub.so", "qnn/libQnnHtpV68Skel.so"];
  const system = ["dev/fastrpc-cdsp", "usr/lib/libcdsprpc.so", "usr/lib/libOpenCL.so"];
  function problemsWith(files, devices = [{ name: "htp" }]) {
    // A container shows the chip only here.
    const chip = { "sys/devices/soc0/family": "Snapdragon\n", "sys/devices/soc0/machine": "QCS6490\n" };
    const root = folderWith({ ...chip, ...Object.fromEntries(files.map((file) => [file, ""])) });
    const runtime = { library: join(root, "qnn/libQnnSystem.so"), version: "2.51", devices };
    const lines = backendNamed("qnn").inspectBoard(new Board(root), runtime).map(describeFinding);
    assert.equal(lines[0], "chip: QCS6490");
    return lines.flatMap((line) => /^PROBLEM: (.*); fix/.exec(line)?.[1] ?? []);
  }
  assert.deepEqual(problemsWith([...system, stub, skel]), []);
  assert.deepEqual(problemsWith([...system.slice(1), stub, skel]), [
    "DSP: there is no /dev/fastrpc-cdsp or /dev/adsprpc-smd",
  ]);
  assert.deepEqual(problemsWith([...system, stub, "qnn/libSnpeHtpV68Skel.so"]), ["DSP skel: not found"]);
  assert.deepEqual(problemsWith([...system, "qnn/libSnpeHtpV68Stub.so", skel]), ["DSP stub: not found"]);
  assert.deepEqual(problemsWith([...system, stub, skel], []), ["HTP: QNN 2.51 finds none that it supports"]);
});
