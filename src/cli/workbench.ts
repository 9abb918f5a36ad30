import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { InputError, requireIntegerInRange } from "../core/errors.ts";
import { printLine } from "./terminal.ts";
import { PAGE_HEADERS } from "./workbench-headers.ts";

const PAGE_FOLDER = join(import.meta.dirname, "..", "workbench");
const LOOPBACK = "127.0.0.1";
/** Any port, because a tunnel changes it. Another name means that a web site has pointed its own at this machine. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;
const CONTENT_TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};
const PLAIN_TEXT = "text/plain; charset=utf-8";

/** The page's files are read once, so no request ever reaches the file system. */
async function pageListener(): Promise<RequestListener> {
  const files = new Map<string, Buffer>();
  for (const name of await readdir(PAGE_FOLDER)) files.set(`/${name}`, await readFile(join(PAGE_FOLDER, name)));
  return ({ method, url = "", headers: { host = "" } }, response) => {
    const send = (status: number, body: string | Buffer, type: string = PLAIN_TEXT): void => {
      response.writeHead(status, { ...PAGE_HEADERS, Allow: "GET, HEAD", "Content-Type": type }).end(body);
    };
    const path = url.split("?")[0].replace(/^\/$/, "/index.html");
    const file = files.get(path);
    if (!OWN_HOST.test(host)) send(403, `Open the workbench at ${LOOPBACK} or localhost.`);
    else if (method !== "GET" && method !== "HEAD") send(405, "The workbench accepts no data.");
    else if (file) send(200, file, CONTENT_TYPES[extname(path)]);
    else send(404, "Not found.");
  };
}

export async function runWorkbench(port: number): Promise<void> {
  requireIntegerInRange("--port", port, 0, 65535);
  const server = createServer(await pageListener()).listen(port, LOOPBACK);
  await once(server, "listening").catch((cause: NodeJS.ErrnoException) => {
    const reason = cause.code === "EADDRINUSE" ? "it is in use" : cause.code;
    throw new InputError(`Cannot listen on port ${port}: ${reason}. Choose another with --port.`, { cause });
  });
  printLine(`The workbench is at http://${LOOPBACK}:${(server.address() as AddressInfo).port}/ (Ctrl+C stops it).`);
}
