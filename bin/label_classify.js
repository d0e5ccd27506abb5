#!/usr/bin/env node
// `tenon label_classify`, under the name of the tool that it replaces.
process.argv.splice(2, 0, "label_classify");
await import("./start.js");
