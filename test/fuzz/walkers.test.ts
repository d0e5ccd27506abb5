// Mutation fuzzing of the shim's readers of model files, which are built with ASan.

import { testUnless } from "../support/test.ts";
import { fuzzing } from "./parsers/fuzzer.ts";
import { canWalk } from "./parsers/walker-process.ts";
import * as walkers from "./parsers/walkers.ts";

const noSanitisers = !canWalk() && "needs g++ and its sanitisers";

for (const [name, targetOf] of Object.entries(walkers))
  testUnless(noSanitisers, `the shim walks a damaged file within its bounds: ${name}`, fuzzing(targetOf));
