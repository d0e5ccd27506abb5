// What usually goes wrong with a Coral on Linux.
import { type Board, checkCompanion, type Finding, findCompanion, type Inspection } from "../board.ts";

/** The accelerator has the first until libedgetpu has given it its firmware. */
const USB_IDS = ["1a6e:089a", "18d1:9302"];
const PCI_ID = "0x1ac1:0x089a";
const LIBRARY = /^libedgetpu\.so\.1$/;
const GET_LIBRARY = "install Coral's package libedgetpu1-std: https://coral.ai/software";

function devicesOn(board: Board, bus: string, fields: readonly string[], ids: readonly string[]): string[] {
  const idOf = (device: string) => fields.map((field) => board.read(`${device}/${field}`)).join(":");
  return board.list(`/sys/bus/${bus}/devices`, /./).filter((device) => ids.includes(idOf(device)));
}

function checkNode(board: Board, node: string, fix: string): Finding {
  return board.has(node) ? board.checkNode(node) : { subject: node, text: "not found", fix };
}

function checkUsb(board: Board, device: string): Finding {
  const [bus, number] = ["busnum", "devnum"].map((field) => board.read(`${device}/${field}`)?.padStart(3, "0"));
  // Its number changes as it gets its firmware, so one --device would not last.
  return checkNode(board, `/dev/bus/usb/${bus}/${number}`, "in a container, mount all of /dev/bus/usb");
}

function checkPci(board: Board): Finding[] {
  const nodes = board.list("/sys/class/apex", /^apex_\d+$/).map((folder) => folder.replace("/sys/class/apex", "/dev"));
  if (nodes.length > 0) return nodes.map((node) => checkNode(board, node, `in a container, pass --device ${node}`));
  return [
    { subject: "driver", text: "apex has found no device", fix: "install Coral's package gasket-dkms, and reboot" },
  ];
}

export const inspectCoral: Inspection = (board, runtime) => {
  const usb = devicesOn(board, "usb", ["idVendor", "idProduct"], USB_IDS);
  const pci = devicesOn(board, "pci", ["vendor", "device"], [PCI_ID]);
  const subject = "Edge TPU";
  if (usb.length + pci.length === 0) {
    if (!runtime || !findCompanion(board, runtime, LIBRARY)) return [];
    return [
      { subject, text: "libedgetpu is installed, but none is on USB or PCIe", fix: "plug it in, if you use one" },
    ];
  }
  return [
    { subject, text: `${usb.length} on USB, ${pci.length} on PCIe` },
    ...usb.map((device) => checkUsb(board, device)),
    ...(pci.length > 0 ? checkPci(board) : []),
    ...(runtime ? [checkCompanion(board, runtime, LIBRARY, "libedgetpu", GET_LIBRARY)] : []),
  ];
};
