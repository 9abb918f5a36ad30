import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Inputs, writeOutputs } from "../dist/cli/node.js";
import { sampleNearest } from "../dist/core/resample.js";
import { centredGrid, encodeImage, openDynamicPet } from "../dist/index.js";
import { runPeer, THREADS, timeCommand, withScratchFolder } from "./support.js";

const PEER = fileURLToPath(new URL("read-series.py", import.meta.url));
const FRAMES = 38;

/** The scan on an HRRT's field of view, with its last frames cut in two to make up the number. */
function enlarged(scan, shape) {
  const grid = centredGrid(shape, [312 / shape[0], 312 / shape[1], 252 / shape[2]]);
  const parts = scan.frameStartSeconds.map((_, frame, { length }) => (frame < 2 * length - FRAMES ? [0] : [0, 1]));
  const durations = scan.frameDurationSeconds.map((seconds, frame) => seconds / parts[frame].length);
  return {
    ...scan,
    ...grid,
    frameStartSeconds: parts.flatMap((own, frame) =>
      own.map((part) => scan.frameStartSeconds[frame] + part * durations[frame]),
    ),
    frameDurationSeconds: parts.flatMap((own, frame) => own.map(() => durations[frame])),
    async *frames() {
      let frame = 0;
      for await (const data of scan.frames()) {
        const values = sampleNearest({ ...scan, data }, grid).data;
        yield* parts[frame++].map(() => values);
      }
    },
  };
}

/** The second size is an HRRT's, and the first an eighth of it. */
export default () =>
  withScratchFolder(async (folder) => {
    const at = (name) => join(folder, name);
    timeCommand(["simulate", "pet", "--out", folder, "--seed", 21], 1);
    const scan = await openDynamicPet(await new Inputs().open(at("pet.nii.gz"), "PET"));
    const analysis = ["--blood", at("venous_blood.tsv"), "--labels", at("regions.nii.gz"), "--glucose", 5];
    const rows = [];
    for (const shape of [
      [128, 128, 104],
      [256, 256, 207],
    ]) {
      const size = [...shape, FRAMES].join(" × ");
      await writeOutputs(folder, await encodeImage(enlarged(scan, shape), "series"));
      const peer = runPeer(PEER, at("series"));
      rows.push(
        {
          work: `info, DICOM PET, ${size}`,
          ...timeCommand(["info", at("series")], 1),
          ...(peer && { peer: "pydicom", peerSeconds: peer.seconds }),
          note: "Both read and scale every voxel. The peer does not sort the slices.",
        },
        { work: `convert, DICOM PET to NIfTI, ${size}`, ...timeCommand(["convert", at("series"), at("big.nii")], 1) },
        {
          work: `pet quantify, DICOM PET, ${size}`,
          ...timeCommand(["pet", "quantify", at("series"), ...analysis, "--out", at("out"), "--threads", THREADS], 1),
        },
      );
      for (const name of ["series", "big.nii"]) rmSync(at(name), { recursive: true });
    }
    return rows;
  });
