// Makes tensors for a model's inputs and outputs.
import { checkBoolean, checkInteger, checkOptions, checkRecord } from "../../base/check.ts";
import { invalid, TenonError } from "../../base/error.ts";
import { MAX_BATCH } from "../image/check.ts";
import type { Port } from "../interpreter/ports.ts";
import { Contents } from "../tensor/contents.ts";
import { checkShape, type Dims } from "../tensor/shape.ts";
import { type Tensor, tensorOf } from "../tensor/tensor.ts";
import { frameBytesOf } from "./dimensions.ts";
import type { Signature } from "./signature.ts";

type Tensors = Record<string, Tensor>;

function tensorFor(port: Port, dims: Dims, native: boolean): Tensor {
  const dtype = port.isQuantized && !native ? "float32" : port.dtype;
  return tensorOf(Contents.allocate(dtype, dims, port.layoutOf(dims), true));
}

function byName(ports: readonly Port[], make: (port: Port) => Tensor): Tensors {
  return Object.assign(Object.create(null), Object.fromEntries(ports.map((port) => [port.name, make(port)])));
}

export function createInputs({ inputs, aipps }: Signature, options: unknown): Tensors {
  const given = checkOptions(options, ["batch", "shapes", "native"], "createInputs");
  const batch = checkInteger(given.batch ?? 1, 1, MAX_BATCH, "batch");
  const native = checkBoolean(given.native ?? false, "native");
  const named = Object.entries(checkRecord(given.shapes ?? {}, "shapes"));
  const shapes = new Map(named.map(([name, shape]) => [inputs.get(name), checkShape(shape)]));
  return byName(inputs.main, (port) => {
    const { pattern, label, info } = port;
    if (info.kind) throw new TenonError("UNSUPPORTED", `${label} is a ${info.kind}, so no tensor can be made for it`);
    const isOpen = pattern?.[0] === -1 || (pattern?.length && given.batch !== undefined);
    const dims = shapes.get(port) ?? (isOpen ? pattern?.with(0, batch) : pattern);
    const aipp = shapes.has(port) ? undefined : aipps[port.index];
    const frameBytes = aipp && frameBytesOf(aipp, port);
    if (frameBytes) {
      const frames = aipp.options.items?.length || (dims?.length === 4 && !isOpen ? dims[0] : 1);
      // Where the model does not fix the batch, frames end to end could not be told from one of the wrong size.
      const shape = isOpen && batch > 1 ? [frames * batch, frameBytes] : [frames * frameBytes];
      return tensorOf(Contents.allocate("uint8", shape, undefined, true));
    }
    if (port.sendsFrames) throw invalid(`${label} takes only frames, whose size is known only with the model's aipp`);
    if (!dims || dims.includes(-1)) throw invalid(`${label} has the shape ${port.showPattern()}; give it in shapes`);
    port.checkDims(dims);
    return tensorFor(port, dims, native);
  });
}

/** The input and the axis whose size an open dimension of an output has. */
function originOf({ inputs, batcher }: Signature, { info }: Port, axis: number): [number, number] | undefined {
  if (batcher && axis === 0) return [0, 0];
  const name = info.dimNames?.[axis];
  const input = name ? inputs.main.find((port) => !port.packed && port.info.dimNames?.includes(name)) : undefined;
  return input && [input.index, input.info.dimNames?.indexOf(name as string) as number];
}

function findUnknownOutput(signature: Signature): Port | undefined {
  return signature.outputs.list.find(
    (port) =>
      port.info.kind ||
      port.info.optional ||
      !port.info.shape?.every((dim, axis) => dim !== -1 || originOf(signature, port, axis)),
  );
}

export function canPreallocateOutputs(signature: Signature): boolean {
  return !findUnknownOutput(signature);
}

export function createOutputs(signature: Signature, feeds: unknown, options: unknown): Tensors {
  const { native = false, aipp } = checkOptions(options, ["native", "aipp"], "createOutputs");
  const unknown = findUnknownOutput(signature);
  if (unknown)
    throw new TenonError("UNSUPPORTED", `${unknown.label} has a shape that only a run can tell; let process make it`);
  const fed = feeds === undefined ? undefined : signature.reader.read(feeds, { native, aipp }).feeds;
  return byName(signature.outputs.list, (port) => {
    const dims = (port.info.shape as Dims).map((dim, axis) => {
      if (dim !== -1) return dim;
      if (!fed) throw invalid(`${port.label} has a shape that depends on the inputs; give createOutputs the feeds`);
      const [input, inputAxis] = originOf(signature, port, axis) as [number, number];
      return fed[input]?.dims[inputAxis] as number;
    });
    return tensorFor(port, dims, checkBoolean(native, "native"));
  });
}
