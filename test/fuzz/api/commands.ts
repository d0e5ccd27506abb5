// The actions as fast-check's commands. An action is `(step, choices, subject)`, where the choices are five numbers.
// One that works on a subject has `subject(choices)`, which names it; that is opened first if it must be.
import fc from "fast-check";
import { dropInActions, dropInSubjects } from "./actions/drop-in.ts";
import { graphActions, graphSubjects } from "./actions/graphs.ts";
import { imageActions } from "./actions/images.ts";
import { interpreterActions, interpreterSubjects } from "./actions/interpreters.ts";
import { managerActions, managerSubjects } from "./actions/managers.ts";
import { otherActions, otherSubjects } from "./actions/others.ts";
import { stateActions, stateSubjects } from "./actions/state.ts";
import { tensorActions } from "./actions/tensors.ts";
import { Step } from "./step.ts";
import { anyNumber, NO_TWIST, twists } from "./twists.ts";
import { collectGarbage } from "./world.ts";

const GROUPS = [
  interpreterActions,
  managerActions,
  tensorActions,
  graphActions,
  imageActions,
  dropInActions,
  stateActions,
  otherActions,
];
const ACTIONS = Object.assign({}, ...GROUPS);
const SUBJECTS = {
  ...interpreterSubjects,
  ...managerSubjects,
  ...graphSubjects,
  ...dropInSubjects,
  ...stateSubjects,
  ...otherSubjects,
};

/** The rest have a weight of 2. */
const WEIGHTS = {
  ...{
    run: 12,
    runSync: 10,
    setInputs: 8,
    invoke: 4,
    invokeSync: 6,
    readOutput: 8,
    writeInput: 5,
    runOnViews: 3,
    runFrames: 5,
  },
  ...{ process: 8, processSync: 5, makeTensor: 5, convertTensor: 5, runSession: 5, processItem: 4, turn: 4 },
  ...{
    closeInterpreter: 1,
    closeManager: 1,
    closeGraph: 1,
    releaseSession: 1,
    collectGarbage: 1,
    encrypt: 1,
    setEnvironment: 1,
  },
};

/** What can happen in the middle of a call. None of these waits. */
const MEDDLINGS = [
  ...["detachArguments", "closeInterpreter", "closeManager", "closeGraph", "releaseSession", "abort", "collectGarbage"],
  ...[
    "closeTensor",
    "detachTensor",
    "makeTensor",
    "run",
    "runSync",
    "setInputs",
    "resizeInputs",
    "invoke",
    "invokeSync",
  ],
  ...["process", "processSync", "idle", "processItem", "runSession", "detachArguments", "closeInterpreter", "abort"],
  ...["accumulate", "replaceState"],
];

/** A subject that is closed is used this often, and then opened anew. */
const USES_WHEN_CLOSED = 2;

class Command {
  constructor(name, choices, twist, meddling) {
    Object.assign(this, { name, choices, twist, meddling });
  }

  check() {
    return true;
  }

  async run(world) {
    const action = ACTIONS[this.name];
    world.note(String(this));
    const subject = action.subject && (await this.#find(world, action));
    const step = new Step(world, this.twist, (during) => this.#meddle(during));
    await world.within(Promise.resolve(action(step, this.choices, subject)));
    if (world.collectsAtEachStep) collectGarbage();
    world.check();
  }

  async #find(world, action) {
    const name = action.subject(this.choices);
    let subject = world.subjects.get(name);
    if (!subject || (subject.closed && (subject.lateUses = (subject.lateUses ?? 0) + 1) > USES_WHEN_CLOSED))
      world.subjects.set(name, (subject = await SUBJECTS[name](world)));
    while (action.isReady?.(subject) === false) await world.settle();
    return subject;
  }

  /** It is aimed at the same subject, where it can be. */
  #meddle(during) {
    const { world } = during;
    world.note(`    meanwhile ${this.meddling}`);
    if (this.meddling === "detachArguments") return during.detachArguments();
    const { a, b, c, d, e } = this.choices;
    const [action, choices] = [ACTIONS[this.meddling], { a: b, b: c, c: d, d: a, e }];
    const subject = action.subject && world.subjects.get(action.subject(choices));
    if (!action.subject || (subject && action.isReady?.(subject) !== false)) action(new Step(world), choices, subject);
  }

  toString() {
    const { kind, at, after, choice } = this.twist;
    return `${this.name}(${Object.values(this.choices)}) ${kind}(${[at, after, choice]}) ${this.meddling}`;
  }
}

const choices = fc.record({ a: anyNumber, b: anyNumber, c: anyNumber, d: anyNumber, e: anyNumber });

function commandsOf(actions) {
  const names = Object.keys(actions).flatMap((name) => Array(WEIGHTS[name] ?? 2).fill(name));
  const name = fc.noBias(fc.constantFrom(...names));
  return fc
    .tuple(name, choices, fc.noBias(twists), fc.noBias(fc.constantFrom(...MEDDLINGS)))
    .map((parts) => new Command(...parts));
}

/** Mostly of one group, so that they build on each other. */
export const commandLists = fc.oneof(
  ...[interpreterActions, ...GROUPS].map((group) => {
    const mostly = commandsOf(group);
    const others = [commandsOf(ACTIONS), commandsOf({ ...tensorActions, ...otherActions })];
    return fc.commands([mostly, mostly, mostly, mostly, ...others], { maxCommands: 60, size: "max" });
  }),
);

const tourOf = (names) =>
  names.flatMap((name) =>
    [0, 1, 2, 3, 4].map((n) => new Command(name, { a: n, b: n, c: n, d: n, e: n }, NO_TWIST, "abort")),
  );

/** Every action with each of its first choices, untwisted, so that what is covered does not depend on the seed. */
export const TOUR = tourOf(Object.keys(ACTIONS));
export const RUN_TOUR = tourOf([
  "runSync",
  "run",
  "settle",
  "setInputs",
  "invokeSync",
  "readOutput",
  "invoke",
  "readOutput",
]);
