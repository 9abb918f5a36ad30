import { fileURLToPath } from "node:url";
import { withWorkspace } from "../dist/compute/workspace.js";
import { emptyVolume, transformPoint } from "../dist/core/grid.js";
import { objectGrid, projectPet } from "../dist/pet/simulation/projector.js";
import { createReconstructor } from "../dist/pet/simulation/reconstructor.js";
import { ECAT_HR_PLUS } from "../dist/pet/simulation/scanner.js";
import { runPeer, THREADS, timeCommand, withScratchFolder } from "./support.js";

const FRAMES = 8;

/** The peer's object: an elliptic cylinder of 160 × 200 mm through every plane, on 1.01 mm pixels. */
function headSizedCylinder() {
  const volume = emptyVolume(objectGrid(ECAT_HR_PLUS, 1.01, { lowMm: [-129, -129], highMm: [129, 129] }));
  const [depth, countX, countY] = volume.shape;
  for (let column = 0; column < countX * countY; column++) {
    const [x, y] = transformPoint(volume.affine, [0, column % countX, Math.floor(column / countX)]);
    if (Math.hypot(x / 80, y / 100) < 1) volume.data.fill(1, column * depth, (column + 1) * depth);
  }
  return volume;
}

function timeSteps() {
  return withWorkspace(THREADS, async (workspace) => {
    const object = headSizedCylinder();
    const sinogram = await projectPet(workspace, ECAT_HR_PLUS, object);
    const start = performance.now();
    await projectPet(workspace, ECAT_HR_PLUS, object);
    const projected = performance.now();
    const reconstruct = createReconstructor(workspace, ECAT_HR_PLUS, 256);
    for await (const image of reconstruct(Array(FRAMES).fill(1), (_, target) => target.set(sinogram))) {
      const middle = image[128 + 256 * (128 + 256 * 31)];
      if (Math.abs(middle - 1) > 0.02) throw new Error(`The cylinder reconstructs as ${middle}.`);
    }
    return { projection: (projected - start) / 1000, reconstruction: (performance.now() - projected) / 1000 / FRAMES };
  });
}

export default async () => {
  const ours = await timeSteps();
  const stir = runPeer(fileURLToPath(new URL("peers/stir_pet.py", import.meta.url)), `${THREADS}`);
  const step = (key, work, note) => ({
    work,
    seconds: ours[key],
    ...(stir && { peer: "STIR", peerSeconds: stir[key], note }),
  });
  const command = (size, shape) =>
    withScratchFolder((out) => ({
      work: `simulate pet, ${shape}×63×24`,
      ...timeCommand(["simulate", "pet", "--size", size, "--out", out, "--threads", THREADS], 1),
    }));
  return [
    step(
      "projection",
      "PET projection, 239 sinograms",
      "ours includes the PSF; STIR's is the faster of two projectors",
    ),
    step("reconstruction", "PET FORE and FBP, 256×256×63", "per frame; STIR's two programs read and write files"),
    await command("small", "128×128"),
    await command("full", "256×256"),
  ];
};
