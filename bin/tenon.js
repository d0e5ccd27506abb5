#!/usr/bin/env node
// package.json sends Bun to the source and the others to the build, since they strip no types under node_modules.
import "#cli";
