import { writeFileSync } from "node:fs";
import { type Signature, signatureOf } from "../api/interpreter/signature.ts";
import { log } from "../base/log.ts";
import type { Command } from "./command.ts";
import { MODEL_FLAGS, MODEL_OPERANDS, withModel } from "./model.ts";
import { FORCE_FLAG, Saver } from "./saving.ts";

const HEADING = "// `tenon types` wrote this. Open the model with: Interpreter.open(file, { signature })";

/** A model's names stay text, whatever they hold. A plain `__proto__` would set the object's prototype. */
function keyOf(name: string): string {
  if (name === "__proto__") return '["__proto__"]';
  if (/^[a-z_$][\w$]*$/i.test(name)) return name;
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(name).replace(/[\p{Cc}\u2028\u2029]/gu, escaped);
}

function linesOf(entries: Signature["inputs"]): string {
  const lines = Object.entries(entries).map(([name, entry]) => {
    const fields = Object.entries(entry).map(
      ([key, value]) => `${key}: ${JSON.stringify(value).replaceAll(",", ", ")}`,
    );
    return `    ${keyOf(name)}: { ${fields.join(", ")} },\n`;
  });
  return lines.join("");
}

function moduleOf({ inputs, outputs }: Signature): string {
  return [
    HEADING,
    'import type { FeedsOf, ResultsOf } from "tenon";\n',
    "export const signature = {",
    `  inputs: {\n${linesOf(inputs)}  },`,
    `  outputs: {\n${linesOf(outputs)}  },`,
    "} as const;\n",
    "export type Inputs = FeedsOf<typeof signature>;",
    "export type Outputs = ResultsOf<typeof signature>;",
  ].join("\n");
}

export const types: Command = {
  summary: "Write a model's inputs and outputs as TypeScript",
  operands: MODEL_OPERANDS,
  flags: {
    output: { short: "o", value: "FILE", help: "write to this file, and not to stdout" },
    force: FORCE_FLAG,
    ...MODEL_FLAGS,
  },
  async run(operands, flags) {
    // A vendor's warnings are about running the model.
    log.level = "error";
    const [output, saver] = [flags.output as string | undefined, new Saver(flags, operands)];
    if (output !== undefined) saver.check(output, ({ start }) => start.startsWith(HEADING));
    const signature = await withModel(operands, flags, async ({ inputs, defaultInputs, outputs }) => ({
      inputs: Object.fromEntries([
        ...inputs.map((info) => [info.name, signatureOf(info)]),
        ...defaultInputs.map((info) => [info.name, signatureOf(info, true)]),
      ]),
      outputs: Object.fromEntries(outputs.map((info) => [info.name, signatureOf(info)])),
    }));
    const text = moduleOf(signature);
    if (output === undefined) return { text, json: signature };
    await saver.save(output, (descriptor) => writeFileSync(descriptor, `${text}\n`));
    return { text: `Wrote ${output}`, json: signature };
  },
};
