// What usually goes wrong on a Rockchip board.
import { basename } from "node:path";
import type { Board, Finding, Inspection } from "../board.ts";
import type { Runtime } from "../runtime.ts";
import { byVersion } from "../search.ts";

const COMPATIBLE = "/proc/device-tree/compatible";
const CHIPS = /\brockchip,(rk356[268]|rk3576|rk358[238]|rv1126b)[a-z]?\b/;
/** Only root can read those under debugfs. */
const DRIVER_VERSIONS = [
  "/sys/module/rknpu/version",
  "/sys/kernel/debug/rknpu/version",
  "/sys/kernel/debug/rknpu/driver_version",
  "/proc/rknpu/version",
  "/proc/debug/rknpu/driver_version",
];
const ADVISED_DRIVER = "0.9.2";
const ADVISED_LIBRARY = "1.6.0";
const GET_LIBRARY = "copy librknnrt.so from rknpu2/runtime in Rockchip's rknn-toolkit2 to /usr/lib";

const isOlder = (version: string, than: string): boolean => byVersion(version, than) > 0;

/** The driver makes either DRM nodes, numbered after the display's, or one of its own. */
function nodesOf(board: Board): string[] {
  const drm = board
    .list("/sys/class/drm", /^(card|renderD)\d+$/)
    .filter((folder) => /^DRIVER=RKNPU$/m.test(board.read(`${folder}/device/uevent`) ?? ""))
    .map((folder) => `/dev/dri/${basename(folder)}`);
  return board.has("/dev/rknpu") || board.has("/sys/class/misc/rknpu") ? [...drm, "/dev/rknpu"] : drm;
}

function checkDriver(board: Board, nodes: readonly string[]): Finding {
  const subject = "driver";
  const version = DRIVER_VERSIONS.map((path) => board.read(path)?.match(/\d+\.\d+\.\d+/)?.[0]).find(Boolean);
  if (version && isOlder(version, ADVISED_DRIVER))
    return { subject, text: `rknpu ${version}`, fix: `update the kernel; Rockchip advises ${ADVISED_DRIVER} or later` };
  if (version || nodes.length > 0)
    return { subject, text: `rknpu ${version ?? "of a version that only root can read"}` };
  return {
    subject,
    text: board.has("/sys/module/rocket") ? "the mainline kernel's rocket, which RKNN cannot use" : "not found",
    fix: "boot a kernel with Rockchip's driver (CONFIG_ROCKCHIP_RKNPU)",
  };
}

/** One node that opens is enough. */
function checkNodes(board: Board, nodes: readonly string[]): Finding[] {
  const found = nodes.filter((node) => board.has(node)).map((node) => board.checkNode(node));
  const open = found.filter(({ fix }) => !fix);
  if (found.length > 0) return open.length > 0 ? open : found;
  const subject = "device node";
  if (nodes.length > 0)
    return [
      { subject, text: `${nodes.join(" and ")} not found`, fix: `in a container, pass --device ${nodes.at(-1)}` },
    ];
  return board.has("/sys/module/rknpu")
    ? [{ subject, text: "the driver has found no NPU", fix: "enable the NPU in the board's device tree" }]
    : [];
}

function checkLibrary(runtime: Runtime | undefined): Finding[] {
  const subject = "librknnrt.so";
  if (!runtime) return [{ subject, text: "not found", fix: GET_LIBRARY }];
  if (!isOlder(runtime.version, ADVISED_LIBRARY)) return [];
  return [{ subject, text: `${runtime.version} may refuse the files of toolkit 1.6 and later`, fix: GET_LIBRARY }];
}

export const inspectRknn: Inspection = (board, runtime) => {
  const chip = board.read(COMPATIBLE)?.match(CHIPS)?.[1];
  const nodes = nodesOf(board);
  if (!chip && !runtime && nodes.length === 0) return [];
  return [
    chip
      ? { subject: "chip", text: chip }
      : {
          subject: "chip",
          text: `${COMPATIBLE} names none with an NPU`,
          fix: "in a container, mount that file from the host",
        },
    checkDriver(board, nodes),
    ...checkNodes(board, nodes),
    ...checkLibrary(runtime),
  ];
};
