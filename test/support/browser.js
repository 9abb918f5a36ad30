// The built workbench in a real Chromium, for the browser tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const COMMAND = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const LAPTOP = { width: 1366, height: 768 };

export function findChromium() {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find((path) => existsSync(path));
}

export async function startServer(command = COMMAND) {
  const child = spawn(process.execPath, [command, "workbench", "--port", "0"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(child.stdout, "data");
  return { origin: /http:\/\/[\d.:]+/.exec(line)[0], stop: () => child.kill() };
}

export async function startBrowser() {
  const executablePath = findChromium();
  if (!executablePath)
    throw new Error("These tests need `chromium` on the PATH, such as Debian's package of that name.");
  const { chromium } = await import("playwright-core");
  return chromium.launch({
    executablePath,
    args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-compositing"],
  });
}

/** A fresh page. `faults` collects script errors, breaches of the content policy and requests to other origins. */
export async function openPage(browser, origin) {
  const context = await browser.newContext({ viewport: LAPTOP });
  context.setDefaultTimeout(120_000);
  const faults = [];
  context.on("request", (request) => {
    if (!request.url().startsWith("data:") && new URL(request.url()).origin !== origin) faults.push(request.url());
  });
  context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  context.on("weberror", (error) => faults.push(error.error().stack));
  const page = await context.newPage();
  await page.goto(origin);
  const button = (name) => page.getByRole("button", { name, exact: true });
  const idle = () => page.locator("[role=status]:empty").waitFor({ state: "attached" });
  return {
    page,
    faults,
    button,
    idle,
    /** Also until the slices are drawn. */
    async drawn() {
      await idle();
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
      await page.locator(".slices [aria-busy=false]").waitFor();
    },
    async press(name) {
      await button(name).click();
      await idle();
    },
    async type(label, text) {
      await page.getByLabel(label, { exact: typeof label === "string" }).fill(String(text));
      await page.keyboard.press("Enter");
    },
    /** Files and folders on disk, dropped as the desktop drops them. */
    async drop(...files) {
      const session = await context.newCDPSession(page);
      const data = { items: [], files, dragOperationsMask: 1 };
      await page.evaluate(() => {
        globalThis.dropped = new Promise((resolve) =>
          addEventListener("drop", () => setTimeout(resolve), { once: true }),
        );
      });
      for (const type of ["dragEnter", "dragOver", "drop"])
        await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
      await page.evaluate(() => globalThis.dropped);
      await idle();
    },
    async download(name, path) {
      const [download] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
      await download.saveAs(path);
    },
    /** Seconds that the page measured for each "task" or "edit" so far. */
    seconds: (name) =>
      page.evaluate((name) => performance.getEntriesByName(name).map(({ duration }) => duration / 1000), name),
    /** With UNSPILL_SCREENSHOTS set to a folder, keeps a picture of each state to look at. */
    async shoot(name) {
      const folder = process.env.UNSPILL_SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
    },
    close: () => context.close(),
  };
}
