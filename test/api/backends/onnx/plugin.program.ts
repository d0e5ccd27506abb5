// Opens a model through Qualcomm's plugin, and then one through the qnn backend, which has another copy of the HTP's library.
import assert from "node:assert/strict";
import { Interpreter } from "../../../../src/mod.ts";
import { openBranches } from "../../../support/branches.ts";
import { tenonError } from "../../../support/expect.ts";
import { fixture } from "../../../support/models.ts";
import { PLUGIN_ROWS } from "./rows.ts";

await using _plugin = await openBranches(Object.values(PLUGIN_ROWS)[0]);
const [file, config] = [fixture("branches/model.dlc"), { backend: "qnn", accelerator: "npu" }];
await assert.rejects(Interpreter.open(file, config), tenonError("UNSUPPORTED", "only one QNN", '"isolated"'));
await (await Interpreter.open(file, { ...config, implementation: "isolated" })).close();
