// What `tenon backends` reports of a Rockchip board, on made-up root folders.
import assert from "node:assert/strict";
import { Board } from "../../../../src/api/backends/board.ts";
import { inspectRknn } from "../../../../src/api/backends/rknn/board.ts";
import { describeFinding } from "../../../../src/cli/boards.ts";
import { folderWith } from "../../../support/process.ts";
import { test } from "../../../support/test.ts";

const CHIP = { "proc/device-tree/compatible": "radxa,rock-5b\0rockchip,rk3588\0" };
const DRIVER = { "sys/module/rknpu/version": "0.9.8\n" };
const DRM = {
  "sys/class/drm/card0/device/uevent": "DRIVER=rockchip-drm\n",
  "sys/class/drm/card1/device/uevent": "DRIVER=RKNPU\nOF_NAME=npu\n",
  "sys/class/drm/renderD129/device/uevent": "DRIVER=RKNPU\nOF_NAME=npu\n",
};
const NODES = { "dev/dri/card0": "", "dev/dri/card1": "", "dev/dri/renderD129": "" };
const HEALTHY = { ...CHIP, ...DRIVER, ...DRM, ...NODES };

/** Root can open anything, so the nodes in `locked` only say that they cannot be. */
function linesOf(files, version = "2.3.2", locked = []) {
  const board = new Board(folderWith(files));
  const checkNode = board.checkNode.bind(board);
  board.checkNode = (path) =>
    locked.includes(path) ? { subject: path, text: "locked", fix: "join" } : checkNode(path);
  return inspectRknn(board, version ? { version } : undefined).map(describeFinding);
}

function assertProblems(lines, ...patterns) {
  const problems = lines.filter((line) => line.startsWith("PROBLEM"));
  assert.equal(problems.length, patterns.length, lines.join("\n"));
  for (const [at, pattern] of patterns.entries()) assert.match(problems[at], pattern);
}

test("a healthy Rockchip board shows its chip, driver and nodes, and another machine nothing", () => {
  assert.deepEqual(linesOf(HEALTHY), [
    "chip: rk3588",
    "driver: rknpu 0.9.8",
    "/dev/dri/card1: can be opened",
    "/dev/dri/renderD129: can be opened",
  ]);
  assert.deepEqual(
    linesOf({
      "proc/device-tree/compatible": "rockchip,rk3566\0",
      "proc/rknpu/version": "RKNPU driver: v0.9.10\n",
      "dev/rknpu": "",
    }),
    ["chip: rk3566", "driver: rknpu 0.9.10", "/dev/rknpu: can be opened"],
  );
  assertProblems(linesOf({ ...CHIP, ...DRM, ...NODES }));
  assert.deepEqual(linesOf({ "proc/device-tree/compatible": "rockchip,rk3399\0" }, null), []);
});

test("a Rockchip board's driver can be absent, old, the mainline one, or without an NPU", () => {
  assertProblems(linesOf(CHIP), /driver: not found.*CONFIG_ROCKCHIP_RKNPU/);
  assertProblems(linesOf({ ...CHIP, "sys/module/rocket/refcnt": "0" }), /rocket, which RKNN cannot use/);
  assertProblems(
    linesOf({ ...CHIP, ...DRM, ...NODES, "sys/kernel/debug/rknpu/version": "RKNPU driver: v0.8.2" }),
    /rknpu 0\.8\.2.*0\.9\.2 or later/,
  );
  assertProblems(linesOf({ ...CHIP, ...DRIVER }), /found no NPU.*device tree/);
});

test("a Rockchip board's nodes are a problem only if none opens", () => {
  assertProblems(linesOf(HEALTHY, "2.3.2", ["/dev/dri/card1"]));
  assertProblems(
    linesOf(HEALTHY, "2.3.2", ["/dev/dri/card1", "/dev/dri/renderD129"]),
    /card1: locked/,
    /renderD129: locked/,
  );
  assertProblems(linesOf({ ...DRIVER, ...DRM }), /compatible.*mount that file/, /--device \/dev\/dri\/renderD129/);
});

test("a Rockchip board's library can be absent or old", () => {
  assertProblems(linesOf(HEALTHY, null), /librknnrt\.so: not found.*\/usr\/lib/);
  assertProblems(linesOf(HEALTHY, "1.4.0"), /1\.4\.0 may refuse/);
  for (const version of ["1.6.0", "2.0.0b0", "unknown"]) assertProblems(linesOf(HEALTHY, version));
});
