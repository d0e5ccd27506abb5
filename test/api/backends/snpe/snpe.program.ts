// Opens a DLC file with each config in turn, and says what became of it.
import { cString, host } from "../../../../src/ffi/shim.ts";
import { Interpreter } from "../../../../src/mod.ts";
import { assertAnswer, feedsFor } from "../../../support/branches.ts";
import { compileText } from "../../../support/compiler.ts";

/** As the vendor would see it, which not every host's process.env shows. */
function variable(name) {
  const source = `#include <stdio.h>\n#include <stdlib.h>\nint show(char *name, char *text) { return snprintf(text, 4096, "%s", getenv(name)); }`;
  const { show } = host().open(compileText(source), { show: { parameters: ["buffer", "buffer"], result: "i32" } });
  const text = Buffer.alloc(4096);
  return text.toString("utf8", 0, show(cString(name), text));
}

for (const step of JSON.parse(process.argv[2])) {
  try {
    if (typeof step === "string") console.log(variable(step));
    else {
      const { file, ...config } = step;
      await using model = await Interpreter.open(file, config);
      assertAnswer({}, model, "probs", model.runSync(feedsFor({})).probs);
      console.log(model.placement.backend, model.placement.version.slice(0, 4));
    }
  } catch (error) {
    console.log(error.code, error.message.replaceAll(/\n */g, " | "));
  }
}
