// Mutation fuzzing of what Tenon reads. The smallest input of each fault that it found is a test beside its parser's.
import { test } from "node:test";
import { testUnless } from "../support/assets.ts";
import { EFFORT } from "../support/effort.ts";
import { testOnLinux } from "../support/remote.ts";
import * as configs from "./parsers/configs.ts";
import { fuzz } from "./parsers/fuzzer.ts";
import * as http from "./parsers/http.ts";
import * as models from "./parsers/models.ts";
import { replies } from "./parsers/service.ts";
import * as tensors from "./parsers/tensors.ts";
import { canWalk } from "./parsers/walker-process.ts";
import * as walkers from "./parsers/walkers.ts";

const fuzzing = (targetOf) => async () => {
  const target = await targetOf();
  try {
    await fuzz(target);
  } finally {
    await target[Symbol.asyncDispose]?.();
  }
};

for (const [name, targetOf] of Object.entries({ ...models, ...tensors, ...configs, ...http }))
  test(`damaged input is read soundly or refused clearly: ${name}`, fuzzing(targetOf));

testOnLinux("with a test double of a service: damaged replies are read soundly or refused clearly", fuzzing(replies));

const noSanitisers = !canWalk() && "needs g++ and its sanitisers";

// No host has a part in these, so those that make less effort leave them out.
for (const [name, targetOf] of Object.entries(EFFORT < 1 ? {} : walkers))
  testUnless(noSanitisers, `the shim walks a damaged file within its bounds: ${name}`, fuzzing(targetOf));
