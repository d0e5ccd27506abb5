// usage: list.program.ts REPORT FILE…
// Loads the test files, runs none of their tests, and writes as JSON what the tests of each file need.
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

process.env.TENON_TEST_LIST = "1";
const { listed } = await import("./test.ts");

const [report, ...files] = process.argv.slice(2);
const tests = [];
for (const file of files) {
  await import(pathToFileURL(file).href);
  tests.push(listed.splice(0));
}
writeFileSync(report, JSON.stringify(tests));
