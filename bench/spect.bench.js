import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { median, range, transpose } from "d3-array";
import { withWorkspace } from "../dist/compute/workspace.js";
import { simulateSpect } from "../dist/index.js";
import { prepareAcquisition } from "../dist/spect/acquisition.js";
import { reconstructSettings, runReconstruction } from "../dist/spect/reconstruct.js";
import { runPeer, THREADS, timeCommand, withScratchFolder } from "./support.js";

const PEER = fileURLToPath(new URL("../../shared/peers/time_pytomography.py", import.meta.url));

/** The median over a whole reconstruction's iterations, with every update step, on noisy counts. */
async function secondsPerIteration(study, threads) {
  const acquisition = await prepareAcquisition(study, {});
  const ends = [];
  const onProgress = (_, fraction) => fraction > 0 && ends.push(performance.now() / 1000);
  const settings = reconstructSettings(study, acquisition, { iterations: 20 });
  await withWorkspace(threads, (workspace) => runReconstruction(workspace, acquisition, settings, { onProgress }));
  return median(range(1, ends.length), (index) => ends[index] - ends[index - 1]);
}

async function iterationRows() {
  const { noisy: scan, camera, mu } = await simulateSpect({ seed: 7 });
  const study = { scan, camera, attenuation: { mu } };
  // By turns, because a shared machine's speed drifts.
  const rounds = [];
  for (const _ of range(5))
    rounds.push([await secondsPerIteration(study, THREADS), await secondsPerIteration(study, 1)]);
  const [seconds, oneThread] = transpose(rounds).map((times) => median(times));
  const work = "OSEM iteration, 128³, 120 views";
  return [
    { work, seconds, peer: "PyTomography", peerSeconds: runPeer(PEER)?.secondsPerIteration },
    { work, seconds, peer: "one thread", peerSeconds: oneThread },
  ];
}

function commandRows(folder) {
  const at = (name) => join(folder, name);
  timeCommand(["simulate", "spect", "--out", folder, "--seed", 7], 1);
  const study = [at("counts.hs"), "--mu", at("mu.nii.gz"), "--camera", at("camera.json"), "--threads", THREADS];
  const reconstruct = timeCommand(["spect", "reconstruct", ...study, "--out", at("image.nii.gz")], 5);
  const quantify = (work, ...options) => ({
    work: `spect quantify, 20 lesions${work}`,
    ...timeCommand(
      ["spect", "quantify", ...study, "--labels", at("lesions.nii.gz"), "--out", at("out"), ...options],
      5,
    ),
    peer: "spect reconstruct",
    peerSeconds: reconstruct.seconds,
  });
  return [
    { work: "spect reconstruct, 10 iterations", ...reconstruct },
    quantify(""),
    quantify(", the paper's method", "--fixed-position", "--background", "uniform"),
  ];
}

export default async () => [...(await iterationRows()), ...(await withScratchFolder(commandRows))];
