// Which requests are over too soon to be worth cancelling. One that can be cancelled must leave the event loop,
// and for a small model that hand-off takes many times as long as the run.
import type { ManagedModel } from "../api/manager/manager.ts";
import type { NamedTensor } from "../api/protocol/message.ts";

/** Queueing included, so that cancelling resumes under overload. */
const BRIEF_MS = 20;

interface Experience {
  /** The most values that a request has had and been brief. */
  briefSize: number;
  /** Requests with no answer yet that may be long, and so may keep a brief one waiting. */
  doubtful: number;
}

/** By version of a model. */
const experiences = new WeakMap<ManagedModel["inputs"], Experience>();

/** An integer or a string can be a count of steps or a shape, so that the size says nothing of the time. */
function sizeOf(tensors: readonly NamedTensor[]): number {
  return tensors.reduce((size, { dtype, data }) => size + (dtype.includes("float") ? data.length : Number.NaN), 0);
}

/** Makes a request, telling it whether it should be brief, and learns from its time. */
export async function timed<T>(
  { inputs }: ManagedModel,
  tensors: readonly NamedTensor[],
  request: (isBrief: boolean) => Promise<T>,
): Promise<T> {
  const known = experiences.get(inputs) ?? { briefSize: -1, doubtful: 0 };
  experiences.set(inputs, known);
  const [size, start] = [sizeOf(tensors), performance.now()];
  const doubt = size <= known.briefSize ? 0 : 1;
  known.doubtful += doubt;
  try {
    const answer = await request(known.doubtful === 0);
    if (performance.now() - start > BRIEF_MS) known.briefSize = -1;
    else if (size > known.briefSize) known.briefSize = size;
    return answer;
  } finally {
    known.doubtful -= doubt;
  }
}
