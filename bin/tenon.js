#!/usr/bin/env node
// package.json chooses between the source and the build, since only Bun strips types under node_modules.
import "#cli";
