import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runPeer, THREADS, timeCommand, withScratchFolder } from "./support.js";

const PEER = fileURLToPath(new URL("pet-kmeans.py", import.meta.url));

export default () =>
  withScratchFolder((folder) => {
    const inFolder = (name) => join(folder, name);
    timeCommand(["simulate", "pet", "--out", folder, "--seed", 21], 1);
    const timing = timeCommand([
      ...["pet", "quantify", inFolder("pet.nii.gz"), "--blood", inFolder("venous_blood.tsv"), "--glucose", 5],
      ...["--labels", inFolder("regions.nii.gz"), "--out", inFolder("out"), "--threads", THREADS],
    ]);
    const peer = runPeer(PEER, inFolder("pet.nii.gz"), String(THREADS));
    return [
      {
        work: "pet quantify, 256 × 256 × 63 × 24",
        ...timing,
        ...(peer && { peer: "nibabel and scikit-learn", peerSeconds: peer.seconds }),
        note: "The peer only loads the scan and runs k-means on the head's voxels (k = 6, ten starts, five frames).",
      },
    ];
  });
