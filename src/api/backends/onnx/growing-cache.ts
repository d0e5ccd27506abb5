// Finds the caches that ONNX Runtime can extend where they are. Its GroupQueryAttention takes a cache's true length
// from the attention mask, so past and present may be one buffer that is longer than that.
import type { OnnxNode, OnnxOutline } from "../../model/onnx-file.ts";
import type { GrowingCaches } from "../descriptor.ts";

/** These are places among the operator's inputs. The key and the value of the present are its outputs 1 and 2. */
const [PAST_KEY, PAST_VALUE, LENGTHS, TOTAL_LENGTH] = [3, 4, 5, 6];
/** A node with any other attribute or input may store its cache in another way. */
const MOST_INPUTS = 12;
const ATTRIBUTES = [
  ...["num_heads", "kv_num_heads", "scale", "softcap", "smooth_softmax"],
  ...["do_rotary", "rotary_interleaved", "local_window_size"],
];
/** Exporters work out the lengths from the mask with these. */
const LENGTH_OPERATORS = ["Cast", "Constant", "Gather", "Identity", "ReduceSum", "Reshape", "Shape", "Squeeze", "Sub"];
const MOST_LENGTH_NODES = 32;

const isPlainAttention = ({ op, domain, inputs, outputs, attributes }: OnnxNode): boolean =>
  op === "GroupQueryAttention" &&
  domain === "com.microsoft" &&
  !inputs.slice(MOST_INPUTS).some(Boolean) &&
  !outputs.slice(3).some(Boolean) &&
  attributes.every((name) => ATTRIBUTES.includes(name));

/** Gives the one graph input from which a node's lengths are worked out, if there is only one. */
function maskOf(node: OnnxNode, makers: ReadonlyMap<string, OnnxNode>, fed: ReadonlySet<string>): string | undefined {
  const names = new Set([node.inputs[LENGTHS], node.inputs[TOTAL_LENGTH]]);
  for (const name of names) {
    const maker = makers.get(name);
    if (names.size > MOST_LENGTH_NODES || (maker && !LENGTH_OPERATORS.includes(maker.op))) return undefined;
    for (const input of maker?.inputs ?? []) names.add(input);
  }
  const masks = [...names].filter((name) => fed.has(name));
  return masks.length === 1 ? masks[0] : undefined;
}

/** A cache counts only if no other node reads its past or its present, since that would see the longer buffer. */
export function findGrowingCaches({ nodes = [], inputs, outputs }: OnnxOutline): GrowingCaches | undefined {
  const fed = new Set(inputs.map(({ name }) => name));
  const tokens = ["input_ids", "inputs_embeds"].find((name) => fed.has(name));
  const own = nodes.filter(({ isInner }) => !isInner);
  const makers = new Map(own.flatMap((node) => node.outputs.map((name) => [name, node])));
  makers.delete("");
  // To be one of the graph's outputs is to be read too.
  const reads = new Map<string, number>();
  for (const name of [...nodes.flatMap((node) => node.inputs), ...outputs.map(({ name }) => name)])
    reads.set(name, (reads.get(name) ?? 0) + 1);

  let mask: string | undefined;
  const layers: GrowingCaches["layers"][number][] = [];
  for (const node of own.filter(isPlainAttention)) {
    const its = maskOf(node, makers, fed);
    const pairs = [PAST_KEY, PAST_VALUE].map((at, side) => [node.inputs[at], node.outputs[1 + side]] as const);
    const isPrivate = pairs.every(
      ([past, present]) => fed.has(past) && reads.get(past) === 1 && reads.get(present) === 1,
    );
    if (!isPrivate || !its || its !== (mask ??= its)) continue;
    layers.push(pairs);
  }
  return mask && tokens ? { mask, tokens, axis: 2, layers } : undefined;
}
