// Does what a person would in headless Chromium, and prints what it saw as JSON.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { chromium } from "playwright-core";

const [executablePath, task, ...operands] = process.argv.slice(2);

const TASKS = {
  /** Uses the server from two pages. The second also posts as a form would, which needs no permission to send. */
  async client(page, server, allowed, other) {
    const use = async (url) => (await import("/client.js")).useServer(url).catch((error) => error.code ?? error.stack);
    await page.goto(allowed);
    const first = await page.evaluate(use, server);
    await page.goto(other);
    await page.evaluate(async (url) => {
      const body = JSON.stringify({ inputs: [{ name: "x", datatype: "BYTES", shape: [1], data: ["a"] }] });
      await fetch(`${url}/v2/models/string/infer`, { method: "POST", mode: "no-cors", body }).catch(() => {});
    }, server);
    return [first, await page.evaluate(use, server)];
  },

  /** Drops one file on the page, and then chooses another. */
  async photograph(page, url, dropped, chosen, screenshot) {
    const seen = async (file) => {
      const status = page.getByRole("status");
      await status.filter({ hasText: new RegExp(`${basename(file)}|did not`) }).waitFor();
      return { status: await status.textContent(), labels: await page.getByRole("listitem").allTextContents() };
    };
    await page.goto(url);
    const dataTransfer = await page.evaluateHandle(
      ([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
      },
      [basename(dropped), new Uint8Array(readFileSync(dropped))],
    );
    await page.dispatchEvent("label", "drop", { dataTransfer });
    const first = await seen(dropped);
    if (screenshot) await page.screenshot({ path: screenshot });
    await page.setInputFiles("input", chosen);
    return [first, await seen(chosen)];
  },
};

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
try {
  console.log(JSON.stringify(await TASKS[task](await browser.newPage(), ...operands)));
} finally {
  await browser.close();
}
