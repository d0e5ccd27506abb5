import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { readNpy, writeNpy } from "../../../src/api/tensor/npy.ts";
import { Tensor } from "../../../src/mod.ts";
import { assertTensor, invalid, tenonError } from "../../support/expect.ts";
import { fixture, ramp } from "../../support/models.ts";
import { test } from "../../support/test.ts";

const saved = (name) => readFileSync(fixture(`npy/${name}.npy`));
const read = (name) => readNpy(saved(name), name);

test("files that NumPy saved are read, in any byte order, element order and version", () => {
  for (const name of ["float32", "float64", "float16", "big-endian", "column-major", "version-2"])
    assertTensor(read(name), [2, 3, 4], ramp(24));
  assertTensor(read("int64"), [2, 3, 4], Array.from(ramp(24), BigInt));
  assertTensor(read("scalar"), [], [1]);
  assertTensor(read("text"), [3], ["", "模型", "a😀"]);
  assert.throws(() => read("complex"), tenonError("UNSUPPORTED", "<c16"));
});

test("what is written is what NumPy writes, byte for byte", () => {
  for (const name of ["float32", "float64", "float16", "int64", "scalar", "text"])
    assert.deepEqual(Buffer.from(writeNpy(read(name))), saved(name), name);
  assertTensor(readNpy(writeNpy(Tensor.from([1.5], [1], { dtype: "bfloat16" })), "bfloat16"), [1], [1.5]);
});

test("a truncated or oversized file names the cause", () => {
  assert.throws(() => readNpy(saved("float32").subarray(0, -1), "a.npy"), invalid("a.npy", "96 bytes", "has 95"));
  assert.throws(() => readNpy(saved("float32").subarray(0, 40), "a.npy"), invalid("truncated"));
  const huge = Buffer.from(
    saved("float32").toString("latin1").replace("(2, 3, 4), }         ", "(2000000000, 3, 4), }"),
    "latin1",
  );
  assert.throws(() => readNpy(huge, "a.npy"), tenonError("LIMIT_EXCEEDED"));
});

test("text of no width, which would be millions of strings in no bytes, is refused", () => {
  const header = "{'descr':'<U0','fortran_order':False,'shape':(16777216,)}";
  const file = Buffer.from(`\x93NUMPY\x01\0${String.fromCharCode(header.length)}\0${header}`, "latin1");
  assert.throws(() => readNpy(file, "a.npy"), tenonError("UNSUPPORTED", "<U0"));
});
