import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkpointFolder } from "../../dist/cli/node.js";
import { reproductionFiles } from "../../src/studies/report.ts";
import { runStudy } from "../../src/studies/run-study.ts";
import { scratchFolder } from "../support/cli.js";

const scratch = scratchFolder();
const studyOf = (experiment, settings = {}) => ({
  title: "A paper",
  introduction: [],
  settings,
  experiments: [experiment],
});

/** Three steps, which note in `done` that they ran. */
function countingStudy(done, { failAt, counts = 1 } = {}) {
  return studyOf(
    async ({ step }) => {
      const findings = [];
      for (const seed of [1, 2, 3]) {
        const value = await step("realisation", { seed }, async () => {
          if (seed === failAt) throw new Error("interrupted");
          done.push(seed);
          return seed === 1 ? Number.NaN : seed / 3;
        });
        findings.push({ quantity: `${seed}`, value });
      }
      return { title: "Figure 1", method: [], findings };
    },
    { counts },
  );
}

test("an interrupted run resumes where it stopped, and gives the same results", async () => {
  const folder = join(scratch, "resumed");
  const done = [];
  const run = async (study) => runStudy(study, { checkpoints: await checkpointFolder(folder) });
  await expect(run(countingStudy(done, { failAt: 3 }))).rejects.toThrow("interrupted");
  expect(readdirSync(folder)).toHaveLength(2);
  expect(await run(countingStudy(done))).toEqual(await runStudy(countingStudy([])));
  expect(done).toEqual([1, 2, 3]);
});

test("a checkpoint from other settings, or one cut short, is not reused", async () => {
  const saved = new Map();
  const checkpoints = { read: async (key) => saved.get(key), write: async (key, text) => void saved.set(key, text) };
  const done = [];
  await runStudy(countingStudy(done), { checkpoints });
  await runStudy(countingStudy(done, { counts: 2 }), { checkpoints });
  await runStudy(countingStudy(done), { checkpoints, isQuick: true });
  for (const [key, text] of saved) saved.set(key, text.slice(0, -2));
  await runStudy(countingStudy(done), { checkpoints });
  expect(done).toHaveLength(12);
});

test("a difference beyond sampling error shows its explanation, or else warns", async () => {
  const finding = { value: 1, samplingError: 0.3, publishedError: 0.4 };
  const findings = [
    { ...finding, quantity: "near", published: 1.9, explanation: "Not needed" },
    { ...finding, quantity: "far", published: 2.1, explanation: "A <wider> VOI" },
    { ...finding, quantity: "odd", published: -1 },
    { ...finding, quantity: "test", published: "p > 0.33" },
  ];
  const results = await runStudy(studyOf(async () => ({ title: "Table 1", method: [], findings })));
  expect(results.sections[0].findings.map(({ differs }) => differs)).toEqual([false, true, true, undefined]);
  expect(results.warnings).toEqual(['Table 1: "odd" differs from the paper, for no known reason.']);
  const files = reproductionFiles(results);
  expect(files["report.html"]).toContain("<td>2.1 ± 0.40</td><td>1.00 ± 0.30</td><td>differs (1)</td>");
  expect(files["report.html"]).toContain("A &lt;wider&gt; VOI");
  expect(files["report.html"]).not.toContain("Not needed");
  expect(files["results.tsv"]).toContain("Table 1\tfar\t2.1\t0.4\t1\t0.3\ttrue\tA <wider> VOI\n");
});
