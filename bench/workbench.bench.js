import { join } from "node:path";
import { median, range } from "d3-array";
import { findChromium, openPage, startBrowser, startServer } from "../test/support/browser.js";
import { timeCommand, withScratchFolder } from "./support.js";

const REPEATS = 3;

/** Each reconstruction is a fresh page's first. Each edit is a dab of the brush on the rim of another lesion. */
async function timePage(browser, origin, files) {
  const workbench = await openPage(browser, origin);
  await workbench.drop(...files);
  await workbench.press("Reconstruct");
  await workbench.drawn();
  const edits = [];
  await workbench.press("Paint");
  for (const _ of range(REPEATS)) {
    for (const key of [".", "ArrowRight", "ArrowRight"]) await workbench.page.locator(".pane.axial").press(key);
    await workbench.drawn();
    await workbench.page.keyboard.press("Enter");
    await workbench.idle();
    edits.push(await workbench.seconds("edit"));
  }
  const reconstruction = await workbench.seconds("reconstruction");
  await workbench.close();
  return { reconstruction, edits };
}

async function rows(folder) {
  const at = (name) => join(folder, name);
  timeCommand(["simulate", "spect", "--out", folder, "--seed", 7], 1);
  // The page takes every core, so the command does too.
  const words = ["spect", "reconstruct", at("counts.hs"), "--mu", at("mu.nii.gz"), "--camera", at("camera.json")];
  const command = {
    peer: "spect reconstruct",
    peerSeconds: timeCommand([...words, "--out", at("image.nii.gz")], REPEATS).seconds,
  };
  const files = ["counts.hs", "counts.s", "mu.nii.gz", "camera.json", "lesions.nii.gz"].map(at);
  const [browser, server, runs] = [await startBrowser(), await startServer(), []];
  try {
    for (const _ of range(REPEATS)) runs.push(await timePage(browser, server.origin, files));
  } finally {
    server.stop();
    await browser.close();
  }
  return [
    {
      work: "workbench, reconstruction, 128³, 120 views",
      seconds: median(runs, (run) => run.reconstruction),
      ...command,
      note: "From reading the files to images that are ready to draw. The aim is at most 1.5 times the command.",
    },
    {
      work: "workbench, estimate after an edit, 20 lesions",
      seconds: median(runs.flatMap((run) => run.edits)),
      ...command,
      note: "From a stroke of the brush to all 20 estimates. The aim is at most a fifth of the command.",
    },
  ];
}

export default () => {
  if (findChromium()) return withScratchFolder(rows);
  console.error("Workbench skipped: chromium is not on the PATH.");
  return [];
};
