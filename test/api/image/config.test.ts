import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { readAippConfig } from "../../../src/api/image/config.ts";
import { invalid, tenonError } from "../../support/expect.ts";
import { test } from "../../support/test.ts";

const fixture = (name) => readFileSync(new URL(`../../fixtures/aipp/${name}.cfg`, import.meta.url), "utf8");
/** `fields` start on line 2. */
const staticOp = (fields, format = "RGB888_U8") => `aipp_op { aipp_mode: static input_format: ${format}\n${fields} }\n`;
const optionsOf = (fields, format) => readAippConfig(staticOp(fields, format))[0].options;
const BIASES = { inputBias: [16, 128, 128], outputBias: [16, 128, 128] };

test("a config reads the same however it was saved", () => {
  const text = fixture("camera");
  const options = {
    format: "YUV420SP_U8",
    width: 1280,
    height: 720,
    crop: { x: 280, y: 0, width: 720, height: 700 },
    swapRbUv: true,
    csc: { matrix: [298, 0, 409, 298, -100, -208, 298, 516, 0], ...BIASES },
    mean: [0, 2, 0, 0],
    min: [127.5, 127, 0, 0],
    varReci: [1 / 127.5, 1, 1, 1],
  };
  // 图像 and then 乗, whose second byte is a backslash in ASCII.
  const gbk = Buffer.from(text.replace(/#.*/g, "# \xcd\xbc\xcf\xf1\x81\x5c"), "latin1");
  for (const source of [
    text,
    `\ufeff${text.replace(/\r?\n/g, "\r\n")}`,
    text.replace(/\r?\n/g, "\r"),
    text.replaceAll(" ", "\u00a0").replaceAll("\t", "\u3000"),
    Buffer.from(`\ufeff${text}`),
    Buffer.from(`\ufeff${text}`, "utf16le"),
    gbk,
  ])
    assert.deepEqual(readAippConfig(source), [{ options, line: 2 }]);
});

test("each aipp_op is an entry, and a multi_shape_op is none", () => {
  const screen = {
    format: "XRGB8888_U8",
    swapAx: true,
    resize: { width: 64, height: 48 },
    padding: { top: 8, bottom: 8, left: 0, right: 0, value: -0.5 },
    input: "screen",
    inputEdges: [0, 2],
  };
  assert.deepEqual(readAippConfig(fixture("two-inputs")), [
    { options: screen, line: 2 },
    { options: { format: "YUV400_U8", varReci: [0.25, 1, 1, 1], input: "mask" }, line: 10 },
  ]);
});

test("defaults, and the numbers of a stage that is off, leave no option", () => {
  const fields = `related_input_name: "" src_image_size_w: 0 max_src_image_size: 0 rbuv_swap_switch: false
    ax_swap_switch: false crop: false crop_size_w: -1 resize_output_h: 99999 left_padding_size: 4 padding_value: nan
    matrix_r0c0: 99999 support_rotation: false rotation_angle: 0 single_line_mode: false cpadding_value: 0.0
    raw_rgbir_to_f16_n: 8`;
  assert.deepEqual(optionsOf(fields), { format: "RGB888_U8" });
});

test("a size of 0 is the model's", () => {
  assert.deepEqual(optionsOf("crop: true crop_size_w: 0 resize: true resize_output_w: 0 resize_output_h: 9"), {
    format: "RGB888_U8",
    crop: { x: 0, y: 0 },
    resize: { height: 9 },
  });
});

test("the colour conversion's defaults go by the format, field by field, and 0 is not absent", () => {
  const toBgr = { matrix: [298, 516, 0, 298, -100, -208, 298, 0, 409], ...BIASES };
  assert.deepEqual(optionsOf("csc_switch: true", "YUV420SP_U8").csc, toBgr);
  assert.deepEqual(optionsOf("csc_switch: true", "YUYV_U8"), { format: "YUYV", csc: toBgr });
  assert.deepEqual(optionsOf("csc_switch: true matrix_r1c2: 0 output_bias_0: 0 input_bias_2: 255").csc, {
    matrix: [66, 129, 25, -38, -74, 0, 112, -94, -18],
    inputBias: [16, 128, 255],
    outputBias: [0, 128, 128],
  });
  assert.deepEqual(optionsOf("var_reci_chn_3: 0").varReci, [1, 1, 1, 0]);
});

test("a dynamic block keeps only its size and its input", () => {
  const text =
    "aipp_op { aipp_mode: dynamic max_src_image_size: 9000 related_input_rank: 1 input_format: RAW10 crop: t }";
  assert.deepEqual(readAippConfig(text), [{ options: { dynamic: true, maxFrameBytes: 9000, input: 1 }, line: 1 }]);
});

test("a name wins over a rank, unless it is empty", () => {
  assert.equal(optionsOf('related_input_rank: 1 related_input_name: "data"').input, "data");
  assert.equal(optionsOf('related_input_rank: 1 related_input_name: ""').input, 1);
});

test("numbers are taken up to Tenon's limits, and refused beyond with line and name", () => {
  const stages = "crop: true resize: true padding: true csc_switch: true";
  for (const [name, least, most, optionOf] of [
    ["src_image_size_w", 0, 16384, ({ width }) => width],
    ["src_image_size_h", 0, 16384, ({ height }) => height],
    ["load_start_pos_w", 0, 16383, ({ crop }) => crop.x],
    ["load_start_pos_h", 0, 16383, ({ crop }) => crop.y],
    ["crop_size_h", 0, 16384, ({ crop }) => crop.height],
    ["resize_output_w", 0, 16384, ({ resize }) => resize.width],
    ["left_padding_size", 0, 16384, ({ padding }) => padding.left],
    ["bottom_padding_size", 0, 16384, ({ padding }) => padding.bottom],
    ["matrix_r2c1", -32768, 32767, ({ csc }) => csc.matrix[7]],
    ["input_bias_1", 0, 255, ({ csc }) => csc.inputBias[1]],
    ["output_bias_2", 0, 255, ({ csc }) => csc.outputBias[2]],
    ["mean_chn_3", -(2 ** 31), 2 ** 31 - 1, ({ mean }) => mean[3]],
  ]) {
    const read = (value) => optionOf(optionsOf(`${stages}\n${name}: ${value}`)) ?? 0;
    assert.deepEqual([read(least), read(most)], [least, most]);
    for (const value of [least - 1, most + 1]) assert.throws(() => read(value), invalid(`line 3: ${name}`, `${value}`));
  }
  for (const name of ["min_chn_0", "var_reci_chn_2", "padding_value"])
    for (const value of ["nan", "-inf", "1e39"])
      assert.throws(() => optionsOf(`${stages} ${name}: ${value}`), invalid(`line 2: ${name}`, "finite"));
});

test("a block that breaks a rule is refused with line and name", () => {
  for (const [text, ...parts] of [
    ["# empty", "no aipp_op"],
    ["multi_shape_op {}", "no aipp_op"],
    ["\naipp_op {\n}", "line 2: aipp_mode"],
    ["aipp_op {\naipp_mode: undefined }", "line 2: aipp_mode"],
    ["aipp_op {\naipp_mode: static }", "line 1: input_format"],
    [staticOp("", "UNDEFINED"), "line 1: input_format"],
    [staticOp("", "NV12"), "line 1: input_format", "YUV420SP_U8"],
    ["aipp_op {\naipp_mode: dynamic }", "line 1: max_src_image_size"],
    ["aipp_op { aipp_mode: dynamic\nmax_src_image_size: 0 }", "line 2: max_src_image_size"],
    [staticOp("mean_chn0: 1"), "line 2:", '"mean_chn0"', "mean_chn_0?"],
    [staticOp("mean_chn_0: 123.675"), "line 2: mean_chn_0", "whole number"],
    [staticOp("matrix_r0c0: 1\nmatrix_r0c0: 1"), "line 3: matrix_r0c0", "line 2"],
    [staticOp("var_reci_chn_0: [1, 2]"), "line 2: var_reci_chn_0", "only once"],
    [staticOp("ax_swap_switch: true"), "line 2: ax_swap_switch", "RGB888_U8"],
    [staticOp("csc_switch: true", "YUV400_U8"), "line 2: csc_switch", "YUV400_U8"],
    [staticOp("src_image_size_w: 9 crop: t load_start_pos_w: 2\ncrop_size_w: 8"), "line 3: crop_size_w", "is 9"],
    [staticOp("src_image_size_h: 9 crop: t\nload_start_pos_h: 9"), "line 3: load_start_pos_h", "is 9"],
  ])
    assert.throws(() => readAippConfig(text), invalid(...parts));
  assert.equal(optionsOf("src_image_size_w: 9 crop: t load_start_pos_w: 2 crop_size_w: 7").crop.width, 7);
});

test("reserved features and other formats are unsupported", () => {
  for (const [name, value] of [
    ["single_line_mode", true],
    ["support_rotation", true],
    ["rotation_angle", 1],
    ["cpadding_value", 0.5],
    ["raw_rgbir_to_f16_n", 4],
  ])
    assert.throws(() => optionsOf(`${name}: ${value}`), tenonError("UNSUPPORTED", `line 2: ${name}`));
  assert.throws(() => optionsOf("", "RAW10"), tenonError("UNSUPPORTED", "line 1: input_format RAW10"));
});

test("several blocks are for different inputs, chosen in one way, in one mode", () => {
  const both = (first, second) => readAippConfig(staticOp(first) + staticOp(second));
  assert.deepEqual(
    both("", "related_input_rank: 1").map(({ options }) => options.input),
    [undefined, 1],
  );
  assert.throws(() => both("", ""), invalid("line 3: related_input_rank", "line 1"));
  assert.throws(() => both("", "related_input_rank: 0"), invalid("line 4: related_input_rank", "line 1"));
  const named = 'related_input_name: "a"';
  assert.throws(() => both(named, named), invalid("line 4: related_input_name", '"a"', "line 2"));
  assert.throws(
    () => both(named, "related_input_rank: 1"),
    invalid("line 4: related_input_rank", "related_input_name"),
  );
  const dynamic = "aipp_op { aipp_mode: dynamic max_src_image_size: 1 related_input_rank: 1 }";
  assert.throws(() => readAippConfig(staticOp("") + dynamic), invalid("line 3: aipp_mode", "static and dynamic"));
});
