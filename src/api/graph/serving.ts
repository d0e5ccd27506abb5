// A manager as an engine's node.
import type { TensorContract } from "../descriptions/operation.ts";
import type { NodeCall } from "../factory/node.ts";
import { NEURAL_NETWORK } from "../factory/tensors.ts";
import type { Port } from "../interpreter/ports.ts";
import type { Fleet } from "../manager/fleet.ts";
import type { Pool } from "../manager/pool.ts";
import { isData } from "./matching.ts";

/** How an engine uses a manager. */
export interface Serving {
  /** Known if it always runs the same model. */
  readonly contract: TensorContract;
  /** How many calls at once keep it busy. */
  readonly concurrency: number;
  readonly call: (input: unknown, call: NodeCall) => unknown;
}

function contractOf({ signature: { inputs, outputs, aipps } }: Pool): TensorContract {
  const shapeOf = ({ name, info: { shape, layout } }: Port) => ({ name, shape, layout });
  return {
    // With an Aipp it takes frames too, and when quantised float32 too.
    inputs: inputs.main.map((port) =>
      aipps[port.index] ? { name: port.name } : { ...shapeOf(port), dtype: port.isQuantized ? undefined : port.dtype },
    ),
    outputs: outputs.list.map((port) => ({
      ...shapeOf(port),
      type: NEURAL_NETWORK,
      dtype: port.isQuantized ? "float32" : port.dtype,
    })),
  };
}

/** With several models and none named, each item's context chooses. */
export function servingOf(fleet: Fleet, named: string | undefined): Serving {
  const models = named === undefined ? fleet.models : [fleet.get(named)];
  const pools = models.map(({ current }) => current.pool);
  const only = models.length === 1 ? models[0].name : undefined;
  return {
    contract: only ? contractOf(pools[0]) : {},
    concurrency: Math.max(
      ...pools.map(({ settings, signature }) => settings.instances * (signature.batcher?.maxRows ?? 1)),
    ),
    call(input, { port: _, ...call }) {
      const model = fleet.get(only ?? call.context.model_name);
      const request = () => fleet.process(model.name, isData(input) ? [input] : input, call);
      // A graph pushes back where a manager would refuse.
      return model.hasRoom ? request() : fleet.waitForRoom(model.name, { signal: call.signal }).then(request);
    },
  };
}
