// What nodes and algorithms say of themselves.
import { arrayOf, type Check, checkBoolean, checkFields, checkString, checkText, required } from "../../base/check.ts";
import { checkNodeConfig, type NodeConfig } from "./items.ts";
import { checkModelDescription, type ModelDescription } from "./model.ts";
import { checkTensorDescription, type TensorDescription } from "./tensor.ts";

/**
 * The tensors that an engine takes and gives. A model brings its own.
 *
 * Where both ends of a connection have them, `EngineGraph.open` pairs them, by name and then in order. It compares
 * their types, dtypes, shapes and parameters. An output suits an input of its own `type`, or of one in its
 * `compatibleTypes`.
 */
export interface TensorContract {
  readonly inputs?: readonly TensorDescription[];
  readonly outputs?: readonly TensorDescription[];
  /** False accepts whatever comes, with no matching; true by default. */
  readonly needVerify?: boolean;
  /** The names or types of tensors that are left out of the matching. */
  readonly ignoredTensors?: readonly string[];
}

/** A registered function. */
export interface AlgorithmDescription extends TensorContract {
  readonly name: string;
  readonly description?: string;
  /** Recorded only: whether its outputs can be made before it runs. */
  readonly preallocatesOutputs?: boolean;
  /** The default items. An engine's own item of the same name replaces one, and a misspelt name is an error. */
  readonly config?: NodeConfig;
}

/** A registered kind of node. */
export interface NodeDescription extends AlgorithmDescription {
  /** The models that the node gets, unless an engine gives its own. */
  readonly models?: readonly ModelDescription[];
}

/** A registered algorithm or node, as `listOperations` gives it. */
export type OperationDescription =
  | { readonly type: "algorithm"; readonly algorithm: AlgorithmDescription }
  | { readonly type: "node"; readonly node: NodeDescription };

export const CONTRACT_CHECKS: { [Key in keyof TensorContract]-?: Check<TensorContract[Key]> } = {
  inputs: arrayOf(checkTensorDescription),
  outputs: arrayOf(checkTensorDescription),
  needVerify: checkBoolean,
  ignoredTensors: arrayOf(checkText),
};

const ALGORITHM_CHECKS = {
  name: checkText,
  description: checkString,
  preallocatesOutputs: checkBoolean,
  config: checkNodeConfig,
  ...CONTRACT_CHECKS,
};

export function checkAlgorithmDescription(value: unknown, what: string): AlgorithmDescription {
  const description = checkFields<AlgorithmDescription>(value, what, ALGORITHM_CHECKS);
  required(description.name, `${what}.name`);
  return description;
}

export function checkNodeDescription(value: unknown, what: string): NodeDescription {
  const checks = { ...ALGORITHM_CHECKS, models: arrayOf(checkModelDescription) };
  const description = checkFields<NodeDescription>(value, what, checks);
  required(description.name, `${what}.name`);
  return description;
}
