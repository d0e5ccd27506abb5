// label_classify's lines.

import type { TensorInfo } from "../../api/model/info.ts";
import type { Tensor } from "../../api/tensor/tensor.ts";
import { floatsOf } from "../../api/vision/numbers.ts";
import { writeToStderr } from "../../base/stderr.ts";
import { printable } from "../command.ts";

const LOWEST_SCORE = Math.fround(0.001);

export function say(severity: "INFO" | "WARN" | "WARNING" | "ERROR", text: string): void {
  writeToStderr(`${severity}: ${text.replace(/[^\n\t]+/g, printable)}\n`);
}

/** Writes a number as a C++ stream does, with six significant digits and no trailing zeros. */
export function showNumber(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  const [digits, exponent] = value.toExponential(5).split("e").map(Number);
  if (exponent >= -4 && exponent < 6) return String(Number(value.toPrecision(6)));
  return `${digits}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

/** Of the first row. Bytes with no quantisation are taken to span 0 to 1. Of equal scores the later class comes first. */
export function bestClasses(
  scores: Tensor,
  { dtype, quantization }: TensorInfo,
  most: number,
): [score: number, index: number][] {
  const [offset, span] = quantization ? [0, 1] : dtype === "uint8" ? [0, 255] : dtype === "int8" ? [128, 256] : [0, 1];
  return Array.from(
    floatsOf(scores, "The first output").slice(0, scores.shape.at(-1)),
    (value, index): [number, number] => [Math.fround((value + offset) / span), index],
  )
    .filter(([score]) => score >= LOWEST_SCORE)
    .sort((a, b) => b[0] - a[0] || b[1] - a[1])
    .slice(0, most);
}
