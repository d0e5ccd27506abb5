import { runProgram } from "../../../support/process.ts";

/** A process can have only one QNN. This runs a row with each config in a new one, and gives the lines that it prints. */
export const inOwnProcess = async (name, configs, env) =>
  (
    await runProgram(
      "test/api/backends/qnn/qnn.program.ts",
      [name, ...configs.map((config) => JSON.stringify(config))],
      { env },
    )
  ).split("\n");
