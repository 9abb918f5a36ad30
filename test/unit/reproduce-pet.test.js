import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectOwnFolder, readJson, scratchFolder, succeeds } from "../support/cli.js";

const out = scratchFolder();

test("the quick run does every experiment of the PET paper, and ranks the segmentations as it does", async () => {
  succeeds("reproduce", "pet", "--quick", "--out", out);
  await expectOwnFolder(out, "reproduce pet");
  const { sections, warnings } = readJson(out, "results.json");
  expect(sections).toHaveLength(6);
  expect(warnings).toEqual([expect.stringMatching(/quick run/)]);
  const values = new Map(sections.flatMap(({ findings }) => findings.map(({ quantity, value }) => [quantity, value])));
  for (const head of ["8 mm", "5 mm"]) {
    const q = (method) => values.get(`${head}: Q of ${method}`);
    expect(q("LMA, any regions")).toBeGreaterThan(Math.max(q("SCA"), q("k-means")));
    expect(values.get(`${head}: peak error of LMA, raw (%)`)).toBeLessThan(-40);
    expect(Math.abs(values.get(`${head}: slope of 50% threshold on the reference`) - 1)).toBeLessThan(0.05);
  }
  expect(readFileSync(join(out, "report.html"), "utf8")).toMatch(/standing in for the volunteers/);
});
