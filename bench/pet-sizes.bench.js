import { rmSync } from "node:fs";
import { join } from "node:path";
import { Inputs, writeOutputs } from "../dist/cli/node.js";
import { centredGrid, encodeImage, openDynamicPet, quantifyPet, readBlood, readLabels } from "../dist/index.js";
import { resampledScan } from "./pet-scans.js";
import { THREADS, timeCommand, withScratchFolder } from "./support.js";

/** The last is an HRRT's. */
const SIZES = [
  { shape: [128, 128, 47], voxelMm: [2, 2, 3.27], frameCount: 24 },
  { shape: [169, 181, 89], voxelMm: [1.6, 1.5, 1.7], frameCount: 31 },
  { shape: [256, 256, 207], voxelMm: [1.22, 1.22, 1.22], frameCount: 38 },
];
/** The head moves after 15 min, so that a third of the frames are realigned. */
const MOVE = "900,3,-2,4,2,1,-3";
const VARIANTS = {
  "no motion correction": ["--no-motion-correction"],
  "moving head": [],
  "moving head, GTM": ["--brain-correction", "gtm", "--fwhm", "6.8,6.8,5.6"],
  "moving head, two-tissue maps": ["--model", "2tcm-irreversible"],
};

export default () =>
  withScratchFolder(async (folder) => {
    const at = (name) => join(folder, name);
    const open = (name) => new Inputs().open(at(name), "input");
    timeCommand(["simulate", "pet", "--out", folder, "--seed", 21, "--move", MOVE], 1);
    const simulated = await openDynamicPet(await open("pet.nii.gz"));
    const words = [
      ...["pet", "quantify", at("sized.nii"), "--blood", at("venous_blood.tsv"), "--glucose", 5],
      ...["--labels", at("regions.nii.gz"), "--out", at("out"), "--threads", THREADS],
    ];
    const timeLibrary = async () => {
      const start = performance.now();
      await quantifyPet(await openDynamicPet(await open("sized.nii")), {
        blood: await readBlood(await open("venous_blood.tsv")),
        labels: (await readLabels(await open("regions.nii.gz"))).volume,
        glucoseMmolPerL: 5,
        threads: THREADS,
      });
      return (performance.now() - start) / 1000;
    };
    const rows = [];
    for (const { shape, voxelMm, frameCount } of SIZES) {
      const size = [...shape, frameCount].join(" × ");
      const scan = resampledScan(simulated, centredGrid(shape, voxelMm), frameCount);
      await writeOutputs(folder, await encodeImage(scan, "sized.nii"));
      for (const [variant, options] of Object.entries(VARIANTS))
        rows.push({ work: `pet quantify, ${size}, ${variant}`, ...timeCommand([...words, ...options], 1) });
      rows.push({ work: `quantifyPet, ${size}, moving head`, seconds: await timeLibrary() });
      rmSync(at("sized.nii"));
    }
    return rows;
  });
