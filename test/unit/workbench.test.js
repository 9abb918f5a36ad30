import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { Command } from "commander";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { addPetQuantifyCommand } from "../../src/cli/pet-quantify-commands.ts";
import { addSpectCommands } from "../../src/cli/spect-commands.ts";
import { readBlood } from "../../src/formats/blood-table.ts";
import { memoryFile } from "../../src/formats/input-file.ts";
import { withEvidentInputs } from "../../src/workbench/analysis/analysis.ts";
import { commandLine, commandScript } from "../../src/workbench/analysis/command.ts";
import { fieldsOf, inPageWords, parseOptions } from "../../src/workbench/analysis/fields.ts";
import { encodeSaved, readSaved } from "../../src/workbench/analysis/saved.ts";
import { startServer } from "../support/browser.js";
import { refusal } from "../support/cli.js";

const item = (role, path) => ({ role, paths: [path], isSeries: false, shownPath: path });

describe("the server", () => {
  let server;
  beforeAll(async () => {
    server = await startServer();
  });
  afterAll(() => server.stop());
  const ask = (path, options = {}) =>
    new Promise((resolve, reject) =>
      request(server.origin, { path, ...options }, (reply) => resolve(reply.resume()))
        .on("error", reject)
        .end(),
    );

  test("serves each of the page's files with the isolation headers and a policy", async () => {
    for (const name of ["", ...readdirSync("dist/workbench")]) {
      const { statusCode, headers } = await ask(`/${name}`);
      expect([statusCode, headers["cross-origin-opener-policy"], headers["cross-origin-embedder-policy"]]).toEqual([
        200,
        "same-origin",
        "require-corp",
      ]);
      expect(headers["content-security-policy"]).toMatch(/^default-src 'none'/);
    }
  });

  test.each(["/../index.js", "/%2e%2e/index.js", "/cli/main.js", "/package.json", "//", "/%"])(
    "has nothing at %s",
    async (path) => {
      expect((await ask(path)).statusCode).toBe(404);
    },
  );

  test("refuses another host's name, and any upload", async () => {
    expect((await ask("/", { headers: { host: "localhost.example" } })).statusCode).toBe(403);
    expect((await ask("/", { headers: { host: "localhost:9000" } })).statusCode).toBe(200);
    expect((await ask("/", { method: "POST" })).statusCode).toBe(405);
  });

  test.runIf(process.platform === "linux")("listens on 127.0.0.1 alone", () => {
    const port = Number(new URL(server.origin).port).toString(16).toUpperCase().padStart(4, "0");
    const listening = readFileSync("/proc/net/tcp", "utf8").matchAll(new RegExp(`(\\w+):${port} 0+:0000 0A`, "g"));
    expect(Array.from(listening, ([, address]) => address)).toEqual(["0100007F"]);
  });

  test("says so when its port is taken", () => {
    expect(refusal("workbench", "--port", new URL(server.origin).port)).toContain("it is in use");
  });
});

describe("the form", () => {
  const TEXTS = { text: "a b", list: "150,160", undefined: "-2" };
  const sample = ({ kind }) =>
    kind === "switch" ? true : Array.isArray(kind) ? kind.at(-1) : (TEXTS[kind] ?? kind.replace(/\w+/g, "3"));

  test.each([
    ["spect", addSpectCommands],
    ["pet", addPetQuantifyCommand],
  ])("reads each %s setting as the command line does", (job, addCommands) => {
    for (const [name, field] of fieldsOf(job)) {
      const parent = new Command().exitOverride();
      addCommands(parent);
      const command = parent.commands.find((other) => other.name() === "quantify");
      const value = ["iterations", "subsets"].includes(name) ? "4" : sample(field);
      expect(command.parseOptions([value === true ? `--${name}` : `--${name}=${value}`]).unknown).toEqual([]);
      expect(parseOptions(job, { [name]: value })).toEqual(command.opts());
      const { argChoices } = command.options.find(({ long }) => long === `--${name}`);
      if (argChoices) expect(field.kind).toEqual(argChoices);
    }
  });

  test.each(["5,5", "5 mmol", "1e999"])("refuses %s as a number, by the field's name", (glucose) => {
    expect(() => parseOptions("pet", { glucose })).toThrow(/“Plasma glucose”.*decimal point/);
  });

  test("names fields where the library names options", () => {
    expect(inPageWords("Give --radius MM, or --ct.", "spect")).toBe("Give “Orbit radius”, or “CT”.");
  });

  test("chooses a file only where it has no rival", () => {
    const items = [item("projections", "a"), item("projections", "b"), item("attenuation map", "c"), item("PET", "d")];
    expect(withEvidentInputs([], "spect", items)).toEqual([{ use: "mu", item: items[2] }]);
  });
});

describe("the command", () => {
  const wordsOf = (script, ...words) =>
    spawnSync("sh", ["-c", `unspill() { printf '%s\\0' "$@"; }\n${script}`, "sh", ...words], { encoding: "utf8" })
      .stdout.split("\0")
      .slice(0, -1);

  test("hands any text to unspill unchanged, and the script holds no path", () => {
    const text = fc.string({ unit: fc.constantFrom(..."a '\"$`\\;&|<>()*?~#!\n{}é"), minLength: 1 });
    fc.assert(
      fc.property(text, text, (tracer, name) => {
        const inputs = [{ use: "pet", item: item("PET", `${name} Doe`) }];
        const analysis = { job: "pet", inputs, options: { tracer, "lower-bound": "-5" }, edits: [] };
        const words = ["pet", "quantify", `${name} Doe`, `--tracer=${tracer}`, "--lower-bound=-5", "--out=repeat"];
        expect(wordsOf(commandLine(analysis, {}))).toEqual(words);
        expect(wordsOf(commandScript(analysis, {}), `${name} Doe`)).toEqual(words);
        expect(commandScript(analysis, {})).not.toContain("Doe");
      }),
      { seed: 1, numRuns: 40 },
    );
  });
});

describe("a saved analysis", () => {
  // Released files: add new ones, and never change these.
  const saved = (job) => readFileSync(`test/fixtures/analysis-1-${job}.json`, "utf8");

  test.each(["spect", "pet"])("of format 1 opens whole, for %s", (job) => {
    const { format: _, formatVersion: __, ...contents } = JSON.parse(saved(job));
    expect(readSaved(saved(job))).toEqual(contents);
  });

  test("keeps whatever a pasted table can hold", async () => {
    const text =
      "time (s),whole blood (Bq/mL),plasma (Bq/mL),aif (Bq/mL),parent fraction,plasma ratio\n60,10,11,9,0.8,1.1\n120,8,9,6,0.7,1.1";
    const pastedBlood = await readBlood(memoryFile({ table: text }, "table"));
    const analysis = { job: "pet", inputs: [], options: {}, pastedBlood, edits: [] };
    expect(readSaved(encodeSaved(analysis, []))).toMatchObject(analysis);
  });

  test.each([
    ['"formatVersion": 1', '"formatVersion": 2', "later version"],
    ['"diameterMm": 20', '"diameterMm": 20000', "edits.1.diameterMm"],
    ['"iterations"', '"out"', "no setting “out”"],
    ['"edits": [', '"edits": ', "damaged or cut short"],
  ])("is refused where %s has become %s", (from, to, message) => {
    expect(() => readSaved(saved("spect").replace(from, to))).toThrow(message);
  });
});
