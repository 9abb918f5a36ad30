import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deviation, mean } from "d3-array";
import { formatNumber } from "../dist/core/format-number.js";
import { simulateSpect, transportPhotons } from "../dist/index.js";
import { THREADS, timeCommand, withScratchFolder } from "./support.js";

const SEEDS = [1, 2, 3];

/** From the difference between two runs, which leaves out the work that does not grow with the histories. */
async function historiesPerSecond() {
  const { activity, mu, camera, noisefree } = await simulateSpect();
  const scene = { muPerCm: mu, geometry: noisefree.geometry, camera, radionuclide: "Tc-99m", photopeakKeV: 140.5 };
  const seconds = async (histories) => {
    const start = performance.now();
    await transportPhotons(activity, { ...scene, windows: [[[126, 154]]], histories, threads: THREADS });
    return (performance.now() - start) / 1000;
  };
  return 8e6 / ((await seconds(10e6)) - (await seconds(2e6)));
}

async function rows(folder) {
  const at = (name) => join(folder, name);
  const simulate = timeCommand(
    ["simulate", "spect", "--projector", "monte-carlo", "--out", folder, "--seed", 7, "--threads", THREADS],
    1,
  );
  const study = [at("counts.hs"), "--mu", at("mu.nii.gz"), "--camera", at("camera.json"), "--threads", THREADS];
  const runs = SEEDS.map((seed) => ({
    ...timeCommand(
      [
        "spect",
        "quantify",
        ...study,
        "--labels",
        at("lesions.nii.gz"),
        "--scatter",
        "monte-carlo",
        "--seed",
        seed,
        "--out",
        at("out"),
      ],
      1,
    ),
    lesions: JSON.parse(readFileSync(at("out/results.json"), "utf8")).lesions,
  })).sort((a, b) => a.seconds - b.seconds);
  const { seconds, peakMb, lesions } = runs[1];
  const noise = Math.sqrt(
    mean(
      lesions,
      ({ standardError }, order) => (deviation(runs, (run) => run.lesions[order].concentration) / standardError) ** 2,
    ),
  );
  return [
    { work: "simulate spect --projector monte-carlo", ...simulate },
    {
      work: "spect quantify --scatter monte-carlo, 20 lesions",
      seconds,
      peakMb,
      note: `${formatNumber((await historiesPerSecond()) / 1e6)} million histories a second, each scored in 20 views; sampling noise is ${formatNumber(noise, 2)} of the counting error`,
    },
  ];
}

export default () => withScratchFolder(rows);
