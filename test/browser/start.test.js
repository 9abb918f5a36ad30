import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CHEST_NODULES } from "../../dist/phantoms/chest.js";
import { useBrowser } from "../support/workbench.js";

const open = useBrowser();

test("one button gives a SPECT example whose estimate is near its truth", async () => {
  const workbench = await open();
  await workbench.press("Try a simulated chest");
  const estimate = Number(await workbench.page.locator(".headline b").innerText());
  expect(Math.abs(estimate / CHEST_NODULES[0].activity - 1)).toBeLessThan(0.06);
});

test("one button gives a PET example with a CMRglc map", async () => {
  const workbench = await open();
  await workbench.press("Try a simulated head");
  expect(await workbench.button("CMRglc").isVisible()).toBe(true);
  expect(await workbench.button("Export").isEnabled()).toBe(true);
});

test("on a server without the two headers, the page names them", async () => {
  const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };
  const server = createServer(({ url }, response) => {
    const name = url === "/" ? "/index.html" : url;
    response.writeHead(200, { "Content-Type": types[extname(name)] }).end(readFileSync(`dist/workbench${name}`));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const workbench = await open(`http://127.0.0.1:${server.address().port}`);
  expect(await workbench.page.locator("main").innerText()).toMatch(
    /Opener-Policy: same-origin.*Embedder-Policy: require-corp/s,
  );
  await workbench.shoot("not-isolated");
});
