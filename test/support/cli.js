import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect } from "vitest";
import { requireOwnFolder } from "../../dist/cli/results-folder.js";

const COMMAND = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const REFERENCE = fileURLToPath(new URL("../../../shared/reference", import.meta.url));

/** Runs the built command. */
export function unspill(...words) {
  return spawnSync(process.execPath, [COMMAND, ...words.flat().map(String)], { encoding: "utf8" });
}

/** Starts it, for a test that acts while it runs. */
export function start(...words) {
  return spawn(process.execPath, [COMMAND, ...words.flat().map(String)]);
}

export function succeeds(...words) {
  const run = unspill(...words);
  expect(run.status, run.stderr).toBe(0);
  return run;
}

/** Checks for status 2 and no stack trace, and returns the message. */
export function refusal(...words) {
  const run = unspill(...words);
  expect(run.status, run.stdout + run.stderr).toBe(2);
  expect(run.stderr).not.toMatch(/^\s+at /m);
  return run.stderr;
}

/** A folder that lasts for the test file. Call it outside any test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "unspill-test-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/** Checks that `command` knows its own results in `folder`, and so could run into it again. */
export const expectOwnFolder = (folder, command) => expect(requireOwnFolder(folder, command)).resolves.toBeUndefined();
