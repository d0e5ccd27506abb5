// Reads the aipp_op files that Huawei's converter takes as --insert_op_conf.

import { invalid, show, type TenonError } from "../../base/error.ts";
import { type Field, fieldError, type Message, readTextProto, repeatError } from "../../base/text-proto.ts";
import { MAX_SIDE } from "./check.ts";
import { CHIP_RANGES } from "./chip.ts";
import type { AippItem, AippOptions, CscMatrix, FrameFormat } from "./options.ts";

const INPUT_FORMATS = {
  UNDEFINED: 0,
  YUV420SP_U8: 1,
  XRGB8888_U8: 2,
  RGB888_U8: 3,
  YUV400_U8: 4,
  NC1HWC0DI_FP16: 5,
  NC1HWC0DI_S8: 6,
  ARGB8888_U8: 7,
  YUYV_U8: 8,
  YUV422SP_U8: 9,
  AYUV444_U8: 10,
  RAW10: 11,
  RAW12: 12,
  RAW16: 13,
  RAW24: 14,
  RGB16: 15,
  RGB20: 16,
  RGB24: 17,
  RGB8_IR: 18,
  RGB16_IR: 19,
  RGB24_IR: 20,
} as const;

/** Ascend repeats the fields whose default is not 0, only so that it can tell when they are absent. */
const AIPP_OP = {
  aipp_mode: { enum: { undefined: 0, static: 1, dynamic: 2 } },
  related_input_rank: "uint32",
  related_input_name: "string",
  input_edge_idx: ["uint32"],
  max_src_image_size: "uint32",
  input_format: { enum: INPUT_FORMATS },
  src_image_size_w: "int32",
  src_image_size_h: "int32",
  crop: "bool",
  load_start_pos_w: "int32",
  load_start_pos_h: "int32",
  crop_size_w: "int32",
  crop_size_h: "int32",
  rbuv_swap_switch: "bool",
  ax_swap_switch: "bool",
  csc_switch: "bool",
  matrix_r0c0: ["int32"],
  matrix_r0c1: ["int32"],
  matrix_r0c2: ["int32"],
  matrix_r1c0: ["int32"],
  matrix_r1c1: ["int32"],
  matrix_r1c2: ["int32"],
  matrix_r2c0: ["int32"],
  matrix_r2c1: ["int32"],
  matrix_r2c2: ["int32"],
  input_bias_0: ["int32"],
  input_bias_1: ["int32"],
  input_bias_2: ["int32"],
  output_bias_0: ["int32"],
  output_bias_1: ["int32"],
  output_bias_2: ["int32"],
  resize: "bool",
  resize_output_w: "int32",
  resize_output_h: "int32",
  mean_chn_0: "int32",
  mean_chn_1: "int32",
  mean_chn_2: "int32",
  mean_chn_3: "int32",
  min_chn_0: "float",
  min_chn_1: "float",
  min_chn_2: "float",
  min_chn_3: "float",
  var_reci_chn_0: ["float"],
  var_reci_chn_1: ["float"],
  var_reci_chn_2: ["float"],
  var_reci_chn_3: ["float"],
  padding: "bool",
  top_padding_size: "int32",
  bottom_padding_size: "int32",
  left_padding_size: "int32",
  right_padding_size: "int32",
  padding_value: "float",
  support_rotation: "bool",
  rotation_angle: "float",
  single_line_mode: "bool",
  cpadding_value: "float",
  raw_rgbir_to_f16_n: "uint32",
} as const;

const MULTI_SHAPE_OP = {
  mode: { enum: { batch: 0, resolution: 1 } },
  related_input_rank: "uint32",
  batch_list: ["uint32"],
} as const;

const CONFIG = { aipp_op: [{ message: AIPP_OP }], multi_shape_op: [{ message: MULTI_SHAPE_OP }] } as const;

type Op = Message<typeof AIPP_OP>;
type OpField = Field<Op>;
type NumberName = {
  [Name in keyof Op]-?: Op[Name] extends Field<number> | readonly Field<number>[] | undefined ? Name : never;
}[keyof Op];
type Range = readonly [least: number, most: number];

const FRAME_FORMATS: Partial<Record<keyof typeof INPUT_FORMATS, FrameFormat>> = {
  YUV420SP_U8: "YUV420SP_U8",
  XRGB8888_U8: "XRGB8888_U8",
  RGB888_U8: "RGB888_U8",
  YUV400_U8: "YUV400_U8",
  YUYV_U8: "YUYV",
};

const SIZE: Range = [0, MAX_SIDE];
const ORIGIN: Range = [0, 16383];
const COEFFICIENT: Range = [-32768, 32767];
const BIAS: Range = [0, 255];

// The converter's defaults, which are BT.601 with narrow range.
const YUV_TO_BGR = [298, 516, 0, 298, -100, -208, 298, 0, 409];
const RGB_TO_YUV = [66, 129, 25, -38, -74, 112, 112, -94, -18];
const DEFAULT_BIASES = [16, 128, 128];
const DEFAULT_RAW_SHIFT = 8;

function withoutAbsent<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined)) as T;
}

function fieldOf(op: Op, name: NumberName): Field<number> | undefined {
  return [op[name]].flat()[0];
}

/** With no range, any finite float32 will do. */
function numberOf(op: Op, name: NumberName, range?: Range): number | undefined {
  const field = fieldOf(op, name);
  if (!field) return undefined;
  const { value } = field;
  if (range && (value < range[0] || value > range[1]))
    throw fieldError(field, `must be from ${range[0]} to ${range[1]}, got ${value}`);
  if (!Number.isFinite(Math.fround(value))) throw fieldError(field, `must be a finite 32-bit float, got ${value}`);
  return value;
}

/** 0 stands for the model's size, as an absent option does. */
function sizeOf(op: Op, name: NumberName): number | undefined {
  return numberOf(op, name, SIZE) || undefined;
}

function checkUnused(...fields: (Field<number | boolean> | undefined)[]): void {
  const used = fields.find((field) => field && Number(field.value) !== 0);
  if (used) throw fieldError(used, `is reserved on Ascend, and cannot be ${used.value}; leave it out`, "UNSUPPORTED");
}

function checkGivenOnce(op: Op): void {
  for (const fields of Object.values(op)) {
    if (Array.isArray(fields) && fields.length > 1 && fields !== op.input_edge_idx)
      throw repeatError(fields[0], fields[1]);
  }
}

function formatOf(section: OpField): FrameFormat {
  const field = section.value.input_format;
  const choices = Object.keys(FRAME_FORMATS).join(", ");
  if (!field || field.value === "UNDEFINED")
    throw fieldError({ ...(field ?? section), name: "input_format" }, `is needed when static: one of ${choices}`);
  const format = FRAME_FORMATS[field.value];
  if (!format) throw fieldError(field, `${field.value} is not supported; it can be ${choices}`, "UNSUPPORTED");
  return format;
}

function cropAlong(op: Op, axis: "w" | "h"): [origin: number, size: number | undefined] {
  const [originName, sizeName] = [`load_start_pos_${axis}`, `crop_size_${axis}`] as const;
  const [origin, size] = [numberOf(op, originName, ORIGIN) ?? 0, sizeOf(op, sizeName)];
  const source = sizeOf(op, `src_image_size_${axis}`);
  const outside = (name: NumberName, span: string): TenonError =>
    fieldError(fieldOf(op, name) as Field, `${span} is outside the frame, whose src_image_size_${axis} is ${source}`);
  if (source && origin >= source) throw outside(originName, `${origin}`);
  if (source && size && origin + size > source) throw outside(sizeName, `${size} from ${originName} ${origin}`);
  return [origin, size];
}

function cropOf(op: Op): AippItem["crop"] {
  const [[x, width], [y, height]] = [cropAlong(op, "w"), cropAlong(op, "h")];
  return withoutAbsent({ x, y, width, height });
}

function cscOf(op: Op, format: FrameFormat): CscMatrix {
  if (format === "YUV400_U8")
    throw fieldError(op.csc_switch as Field, "must be false for YUV400_U8, which has no colour");
  const matrix = (format === "YUV420SP_U8" || format === "YUYV" ? YUV_TO_BGR : RGB_TO_YUV).map(
    (absent, index) =>
      numberOf(op, `matrix_r${Math.floor(index / 3)}c${index % 3}` as NumberName, COEFFICIENT) ?? absent,
  );
  const biases = (side: string): number[] =>
    DEFAULT_BIASES.map((absent, index) => numberOf(op, `${side}_bias_${index}` as NumberName, BIAS) ?? absent);
  return { matrix, inputBias: biases("input"), outputBias: biases("output") };
}

function resizeOf(op: Op): AippItem["resize"] {
  return withoutAbsent({ width: sizeOf(op, "resize_output_w"), height: sizeOf(op, "resize_output_h") });
}

function channelsOf(op: Op, kind: "mean" | "min" | "var_reci", absent: number): number[] | undefined {
  const values = ([0, 1, 2, 3] as const).map((channel) => numberOf(op, `${kind}_chn_${channel}`));
  return values.some((value) => value !== undefined) ? values.map((value) => value ?? absent) : undefined;
}

function paddingOf(op: Op): AippItem["padding"] {
  const [top, bottom, left, right] = (["top", "bottom", "left", "right"] as const).map(
    (side) => numberOf(op, `${side}_padding_size`, SIZE) ?? 0,
  );
  return { top, bottom, left, right, value: numberOf(op, "padding_value") ?? 0 };
}

/** As in the converter, the numbers of a stage that is switched off are not looked at. */
function staticOptionsOf(section: OpField): AippOptions {
  const op = section.value;
  const format = formatOf(section);
  checkGivenOnce(op);
  checkUnused(op.rotation_angle, op.single_line_mode, op.cpadding_value);
  if (op.raw_rgbir_to_f16_n?.value !== DEFAULT_RAW_SHIFT) checkUnused(op.raw_rgbir_to_f16_n);
  if (op.ax_swap_switch?.value && format !== "XRGB8888_U8")
    throw fieldError(op.ax_swap_switch, `is only for XRGB8888_U8, and input_format is ${op.input_format?.value}`);
  return {
    format,
    width: sizeOf(op, "src_image_size_w"),
    height: sizeOf(op, "src_image_size_h"),
    crop: op.crop?.value ? cropOf(op) : undefined,
    swapRbUv: op.rbuv_swap_switch?.value || undefined,
    swapAx: op.ax_swap_switch?.value || undefined,
    csc: op.csc_switch?.value ? cscOf(op, format) : undefined,
    resize: op.resize?.value ? resizeOf(op) : undefined,
    mean: channelsOf(op, "mean", 0),
    min: channelsOf(op, "min", 0),
    varReci: channelsOf(op, "var_reci", 1),
    padding: op.padding?.value ? paddingOf(op) : undefined,
  };
}

function dynamicOptionsOf(section: OpField): AippOptions {
  const field = section.value.max_src_image_size;
  if (!field?.value)
    throw fieldError(
      { ...(field ?? section), name: "max_src_image_size" },
      "is needed when dynamic, and must be above 0",
    );
  return { dynamic: true, maxFrameBytes: field.value };
}

/** Huawei's template has both fields, with an empty name; a name that is not empty wins. */
function targetOf(op: Op): Field<string | number> | undefined {
  return op.related_input_name?.value ? op.related_input_name : op.related_input_rank;
}

function optionsOf(section: OpField): AippOptions {
  const op = section.value;
  if (!op.aipp_mode || op.aipp_mode.value === "undefined")
    throw fieldError({ ...(op.aipp_mode ?? section), name: "aipp_mode" }, "is needed: static or dynamic");
  checkUnused(op.support_rotation);
  return withoutAbsent({
    ...(op.aipp_mode.value === "static" ? staticOptionsOf(section) : dynamicOptionsOf(section)),
    input: targetOf(op)?.value,
    inputEdges: op.input_edge_idx?.map(({ value }) => value),
  });
}

function checkTogether(sections: readonly OpField[]): void {
  const targets = sections.map(({ value, line }) => targetOf(value) ?? { name: "related_input_rank", value: 0, line });
  const modes = sections.map(({ value }) => value.aipp_mode as Field<string>);
  const otherMode = modes.find(({ value }) => value !== modes[0].value);
  if (otherMode)
    throw fieldError(otherMode, `is ${modes[0].value} on line ${modes[0].line}; a file cannot mix static and dynamic`);
  const lines = new Map<string | number, number>();
  for (const target of targets) {
    if (target.name !== targets[0].name)
      throw fieldError(target, `cannot be mixed with the ${targets[0].name} of line ${targets[0].line}`);
    const taken = lines.get(target.value);
    if (taken) throw fieldError(target, `is ${show(target.value)}, as on line ${taken}; an input can have one aipp_op`);
    lines.set(target.value, target.line);
  }
}

/** The Aipp checks these too, but knows no lines. */
function checkChipNumbers({ value: op }: OpField): void {
  const rules = [
    [/^src_image_size/, true, CHIP_RANGES.side],
    [/^(mean|min)_chn/, true, CHIP_RANGES.level],
    [/^var_reci_chn/, true, CHIP_RANGES.float],
    [/^matrix_/, op.csc_switch?.value, CHIP_RANGES.matrix],
    [/_padding_size$/, op.padding?.value, CHIP_RANGES.padding],
  ] as const;
  for (const field of Object.values(op).flat() as Field<number>[]) {
    const [least, most] = rules.find(([name, isOn]) => isOn && name.test(field?.name))?.[2] ?? [];
    if (least !== undefined && (field.value < least || field.value > (most as number)))
      throw fieldError(field, `must be from ${least} to ${most} in strict mode, got ${field.value}`);
  }
}

/** One entry for each aipp_op, with the line where it starts. A multi_shape_op is read, and has no effect. */
export function readAippConfig(source: string | Uint8Array, strict = false): { options: AippOptions; line: number }[] {
  const sections = readTextProto(source, CONFIG).aipp_op;
  if (!sections) throw invalid("The AIPP config has no aipp_op { } block");
  const entries = sections.map((section) => ({ options: optionsOf(section), line: section.line }));
  checkTogether(sections);
  for (const section of sections) if (strict && section.value.aipp_mode?.value === "static") checkChipNumbers(section);
  return entries;
}
