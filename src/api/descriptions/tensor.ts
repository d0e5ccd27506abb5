import { arrayOf, checkFields, checkString, checkText } from "../../base/check.ts";
import { checkDType, type DType } from "../tensor/dtype.ts";
import { checkLayoutName, type Layout } from "../tensor/layout.ts";
import { checkShape } from "../tensor/shape.ts";
import { checkParameters, type TensorParameter } from "./items.ts";

/** What a tensor is. Whatever is left out can be anything. */
export interface TensorDescription {
  readonly name?: string;
  /** This names a type in the tensor factory, such as "AINeuralNetworkBuffer". */
  readonly type?: string;
  /** The other types that it can stand for. */
  readonly compatibleTypes?: readonly string[];
  readonly parameters?: readonly TensorParameter[];
  readonly dtype?: DType;
  /** -1 is any size. */
  readonly shape?: readonly number[];
  readonly layout?: Layout;
}

/** The document's code for each dtype is its index here. */
export const DATA_TYPES: readonly (DType | undefined)[] = [
  undefined,
  "float32",
  "float16",
  "int8",
  "uint8",
  "int16",
  "uint16",
  "int32",
  "int64",
  "uint32",
  "uint64",
  "bool",
  "float64",
];

export function checkTensorDescription(value: unknown, what: string): TensorDescription {
  return checkFields<TensorDescription>(value, what, {
    name: checkString,
    type: checkString,
    compatibleTypes: arrayOf(checkText),
    parameters: checkParameters,
    dtype: checkDType,
    shape: (shape, label) => checkShape(shape, label, -1),
    layout: checkLayoutName,
  });
}
