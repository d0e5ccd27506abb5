// The program prints, from JavaScript and from C, while a vendor is inside a call that prints. Then that vendor aborts.
import { host } from "../../../src/ffi/shim.ts";
import { Interpreter } from "../../../src/mod.ts";
import { compileText } from "../../support/compiler.ts";
import { sleep } from "../../support/expect.ts";
import { fixture } from "../../support/models.ts";

const vendor = (body) =>
  compileText(
    `#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n__attribute__((constructor)) static void start(void) { ${body} }`,
  );
const own = host().open(
  compileText('#include <stdio.h>\nint tell(void) { return puts("from our C") + fflush(stdout); }'),
  { tell: { parameters: [], result: "i32" } },
);
const open = (libraryPath) => Interpreter.open(fixture("branches/model.tflite"), { libraryPath }).catch(() => {});

const [slow, dying] = [
  vendor('for (int i = 0; i < 40; i++) puts("vendor"), usleep(10000);'),
  vendor('puts("before"); fputs("Check failed: its last words\\n", stderr); _exit(7);'),
];
own.tell();
const pending = open(slow);
await sleep(200);
console.log("from JavaScript");
await sleep(10);
own.tell();
await pending;
await open(dying);
