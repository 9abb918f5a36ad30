import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, unzipSync } from "fflate";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { writeOutputs } from "../../dist/cli/node.js";
import { COMMAND, openPage, startBrowser, startServer } from "./browser.js";
import { readJson } from "./cli.js";

/** The study's folder is named after this patient, who must appear in no export. */
export const PATIENT = "Doe 'Jane' 4711";

/** One server and browser for a test file. After each test, no page may have had a fault. Returns how to open a page. */
export function useBrowser() {
  let server;
  let browser;
  const pages = [];
  beforeAll(async () => {
    [server, browser] = await Promise.all([startServer(), startBrowser()]);
  });
  afterEach(() => expect(pages.flatMap(({ faults }) => faults.splice(0))).toEqual([]));
  afterAll(async () => {
    server?.stop();
    await browser?.close();
  });
  return async (origin = server.origin) => {
    await pages.at(-1)?.close();
    pages.push(await openPage(browser, origin));
    return pages.at(-1);
  };
}

/** Exports into `folder`, and returns the results and the command line that the page shows. */
export async function exportInto(workbench, folder) {
  await workbench.press("Export");
  const command = await workbench.page.locator("dialog pre").innerText();
  await workbench.shoot("export");
  await workbench.download("Download everything", join(folder, "export.zip"));
  await workbench.page.keyboard.press("Escape");
  const files = unzipSync(readFileSync(join(folder, "export.zip")));
  for (const [name, bytes] of Object.entries(files)) {
    expect(Buffer.from(name.endsWith(".gz") ? gunzipSync(bytes) : bytes).includes("'Jane'"), name).toBe(false);
  }
  await writeOutputs(folder, files);
  return { results: readJson(folder, "results.json"), command };
}

/** Runs shell text in `folder`, with the built command as `unspill`, and returns the results that it wrote. */
export function repeat(folder, script, ...words) {
  const run = spawnSync("sh", ["-c", `unspill() { "$NODE" "$UNSPILL" "$@"; }\n${script}`, "sh", ...words], {
    cwd: folder,
    env: { NODE: process.execPath, UNSPILL: COMMAND },
    encoding: "utf8",
  });
  expect(run.status, run.stderr).toBe(0);
  return readJson(folder, "repeat", "results.json");
}

export function expectSameNumbers(inPage, onCommandLine) {
  expect(inPage.length).toBe(onCommandLine.length);
  const worst = Math.max(
    ...inPage.map((value, index) => Math.abs(value / onCommandLine[index] - 1) || +(value !== onCommandLine[index])),
  );
  expect(worst).toBeLessThan(0.001);
}
