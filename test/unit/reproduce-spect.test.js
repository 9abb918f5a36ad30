import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectOwnFolder, readJson, refusal, scratchFolder, succeeds } from "../support/cli.js";

const scratch = scratchFolder();

test("the quick run does every experiment of the SPECT paper, and finds what the paper does", async () => {
  const out = join(scratch, "quick");
  succeeds("reproduce", "spect", "--quick", "--out", out);
  await expectOwnFolder(out, "reproduce spect");
  expect(readdirSync(out).sort()).toEqual(["figures", "report.html", "results.json", "results.tsv"]);
  const { sections, warnings } = readJson(out, "results.json");
  expect(warnings).toEqual([expect.stringContaining("not comparable")]);
  expect(sections.flatMap(({ title }) => title.match(/^(Figure|Table) \d/)?.[0] ?? [])).toEqual([
    ...[4, 5, 6, 7, 8, 9].map((number) => `Figure ${number}`),
    "Table 1",
  ]);
  for (const { id } of sections.flatMap(({ charts = [] }) => charts)) {
    expect(existsSync(join(out, "figures", `${id}.svg`))).toBe(true);
  }
  const findings = sections.flatMap((section) => section.findings);
  const value = (pattern) => findings.find(({ quantity }) => pattern.test(quantity)).value;
  expect(Math.abs(value(/^VOIest, 8:1.*bias \(/))).toBeLessThan(5);
  expect(value(/^SUVavg, 8:1.*bias/)).toBeLessThan(-40);
  expect(value(/^VOIest, 4:1.*precision/)).toBeGreaterThan(value(/^VOIest, 8:1.*precision/));
  expect(Math.abs(value(/^pGTM with a 1%/))).toBeLessThan(3);
  expect(value(/^VOIest, volume −20%: bias/)).toBeGreaterThan(10);
  expect(value(/^VOIest, diagonal: bias without/)).toBeLessThan(value(/^VOIest, lateral: bias without/));
  expect(value(/scatter ignored: bias without/)).toBeGreaterThan(value(/scatter simulated: bias without/) + 10);
});

test("a folder that cannot be written is refused before any experiment", () => {
  writeFileSync(join(scratch, "file"), "");
  expect(refusal("reproduce", "spect", "--out", join(scratch, "file"))).toContain("Cannot write");
});
