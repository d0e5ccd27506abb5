// Reads the 256 bytes that start an Ascend .om file.
import { TenonError } from "../../../base/error.ts";
import type { FileStart } from "../descriptor.ts";

const HEADER_BYTES = 256;
/** Files from the current compiler. Those for phones lay out the header's end differently. */
const WIDE_VERSION = 0x2000_0000;
const KINDS = ["ir", "standard", "tiny", "flow", "lite", "bundle"] as const;

/** The versions of the phones' compilers, such as 100.320.010.010 and 3.51.z.0. */
const PHONE_PLATFORM = /^(\d{3}\.\d{3}|3\.\d+\.z)\./;
/** Ascend's files had no higher kind while they had the phones' header. */
const LAST_OLD_KIND = 2;

/** What the header of an Ascend .om file says. */
export interface OmHeader {
  /** The model's name, which is often only "ge_default". */
  readonly name: string;
  /** The version of the file's format. */
  readonly version: number;
  /**
   * The kind of file, or the header's number for one that has no name here. In a file for a phone, the numbers from 2
   * up mean other things.
   */
  readonly kind: (typeof KINDS)[number] | number;
  /** Whether Huawei's tools encrypted the file. Tenon cannot run such a file. */
  readonly encrypted: boolean;
  readonly generatedOnline: boolean;
  readonly irVersion: number;
  /** The chip, or for a phone the compiler's version; "" if the file does not say. */
  readonly platform: string;
  /** How many models the file holds. Only newer files say. */
  readonly modelCount?: number;
  /** Whether the model has dynamic shapes. Only newer files say. */
  readonly dynamicShape?: boolean;
}

export function readOmHeader({ head, size, label }: FileStart): OmHeader {
  const refuse = (reason: string) => new TenonError("INVALID_MODEL", `Cannot read ${label}: ${reason}`);
  const header = Buffer.from(head);
  if (header.toString("latin1", 0, 4) !== "IMOD") throw refuse('it does not start with "IMOD", as an .om file does');
  if (size < HEADER_BYTES) throw refuse(`an .om file's header has ${HEADER_BYTES} bytes, and this has ${size}`);
  const version = header.readUInt32LE(8);
  const lengths = [Number(header.readBigUInt64LE(184)), header.readUInt32LE(76)];
  if (!lengths.includes(size - HEADER_BYTES) || size === HEADER_BYTES) {
    const stated = (version >= WIDE_VERSION && lengths[0]) || lengths[1];
    throw refuse(
      `it is truncated or damaged: its header counts ${stated} more bytes, and there are ${size - HEADER_BYTES}`,
    );
  }
  const textAt = (start: number, length: number) => header.toString("utf8", start, start + length).split("\0")[0];
  // An older file with a count of models has a small number where a phone's has text.
  const isWide = version >= WIDE_VERSION || (header[156] < 0x20 && (header[156] > 0 || header[160] >= 0x20));
  return {
    name: textAt(84, 32),
    version,
    kind: (isWide || header[82] < 2 ? KINDS[header[82]] : undefined) ?? header[82],
    encrypted: header[80] !== 0,
    generatedOnline: header[83] !== 0,
    irVersion: header.readUInt32LE(152),
    platform: textAt(isWide ? 160 : 156, 20),
    ...(isWide && { modelCount: header.readUInt32LE(156), dynamicShape: header[193] !== 0 }),
  };
}

/** Refuses a file that AscendCL cannot load as one model. */
export function checkOmFile(file: FileStart): void {
  const { kind, encrypted, platform, modelCount } = readOmHeader(file);
  const refuse = (reason: string) => new TenonError("UNSUPPORTED", `Cannot load ${file.label}: ${reason}`);
  const hasPhoneKind = typeof kind === "number" && kind > LAST_OLD_KIND;
  if (modelCount === undefined && (hasPhoneKind || PHONE_PLATFORM.test(platform)))
    throw refuse("it is for a Kirin phone's HiAI, and AscendCL cannot run it. Compile the original model with atc");
  if (encrypted) throw refuse("Huawei's tools encrypted it, and AscendCL takes no key. Compile it without encryption");
  if (kind === "bundle" || kind === "flow")
    throw refuse(`it is a ${kind} of several models. Compile each as a file of its own`);
}
