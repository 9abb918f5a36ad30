import { readFileSync } from "node:fs";
import { join } from "node:path";
import codecs from "dcmjs-codecs";
import { decode } from "fast-png";
import { beforeAll, describe, expect, test } from "vitest";
import { writeOutputs } from "../../dist/cli/node.js";
import { encodeLabels } from "../../dist/formats/labels.js";
import { encodeImage, encodeInterfileProjections, gatherFiles, openDrawing, simulateSpect } from "../../dist/index.js";
import { CHEST_NODULES, chestMaps } from "../../dist/phantoms/chest.js";
import { scratchFolder } from "../support/cli.js";
import { BALL_LABELS, BALLS, CAMERA, rodCtFiles, rodProjections } from "../support/rod-study.js";
import { expectSameNumbers, exportInto, PATIENT, repeat, useBrowser } from "../support/workbench.js";

const HOSTILE_NAME = "<script>alert(1)</script><img src=x onerror=alert(1)>";
const [RIGHT, LEFT] = CHEST_NODULES;
const root = scratchFolder();
const study = join(root, PATIENT);
const open = useBrowser();
const numbersOf = ({ lesions }) =>
  lesions.flatMap((lesion) => ["concentration", "standardError", "volumeMl", "imageMean"].map((key) => lesion[key]));

/** As JPEG-LS, so that the page has to load its codecs. */
async function compressedCt(mu) {
  const ct = {
    ...mu,
    modality: "CT",
    unit: "HU",
    data: Int16Array.from(mu.data, (value) => 1000 * (value / 0.1538 - 1)),
  };
  await codecs.NativeCodecs.initializeAsync();
  const slices = Object.entries(await gatherFiles(await encodeImage(ct, "ct"))).map(([name, bytes]) => {
    const transcoder = new codecs.Transcoder(bytes.slice().buffer);
    transcoder.transcode("1.2.840.10008.1.2.4.80");
    return [name, new Uint8Array(transcoder.getDicomPart10())];
  });
  return Object.fromEntries(slices);
}

beforeAll(async () => {
  const maps = chestMaps();
  const { noisy, camera } = await simulateSpect({ maps, views: 48, bins: 72, rows: 40, pixelMm: 5, totalCounts: 8e6 });
  const { labelMap } = await openDrawing({})([
    { kind: "sphere", label: 7, ...RIGHT },
    { kind: "name", label: 7, name: HOSTILE_NAME },
  ]);
  await writeOutputs(study, {
    ...encodeInterfileProjections(noisy, "counts"),
    ...(await compressedCt(maps.mu)),
    ...(await encodeLabels(labelMap, "labels")),
    "notes.txt": "Day 1",
  });
  await writeOutputs(root, { "camera.json": JSON.stringify(camera) });
});

describe("SPECT, from dropped files to export", () => {
  let workbench;
  let page;
  const rows = () => page.locator("aside tbody tr").allInnerTexts();
  const goTo = async (pointMm) => {
    for (const [axis, name] of [..."xyz"].entries()) await workbench.type(name, pointMm[axis]);
  };
  /** Where the crosshair's lines meet, on the screen. */
  const crosshair = async (plane) => {
    const box = await page.locator(`.pane.${plane}`).boundingBox();
    const [, y, x] = /^M0 ([\d.]+)H.*M([\d.]+) 0V/.exec(
      await page.locator(`.pane.${plane} .crosshair`).getAttribute("d"),
    );
    return { x: box.x + Number(x), y: box.y + Number(y), share: Number(x) / box.width };
  };

  test("says what it recognised, and asks for the camera", async () => {
    workbench = await open();
    ({ page } = workbench);
    await workbench.drop(study);
    expect(await page.locator(".files").innerText()).toMatch(
      /CT.*96 slices.*projections, 48 views.*outlines.*not recognised/s,
    );
    expect(await page.getByLabel("Still missing").innerText()).toContain("camera");
    expect(await workbench.button("Reconstruct").isDisabled()).toBe(true);
    await workbench.shoot("spect-study");
    await workbench.drop(join(root, "camera.json"));
    expect(await workbench.button("Reconstruct").isDisabled()).toBe(false);
  });

  test("refuses a bad setting by its field, and cancels a long run with the settings kept", async () => {
    await workbench.type("Iterations", 5000);
    await workbench.press("Reconstruct");
    expect(await page.getByRole("alert").innerText()).toContain("“Iterations” is 5000");
    await workbench.shoot("spect-refused");
    await workbench.type("Iterations", 1000);
    await workbench.button("Reconstruct").click();
    await page.getByRole("status").getByText("Reconstructing").waitFor();
    await workbench.shoot("spect-progress");
    await workbench.press("Cancel");
    await workbench.shoot("spect-cancelled");
    await workbench.press("Study");
    expect(await page.getByLabel("Iterations").inputValue()).toBe("1000");
    await workbench.type("Iterations", 4);
    await workbench.press("Reconstruct");
  });

  test("estimates the given lesion, and shows its name as text", async () => {
    await workbench.drawn();
    expect(await rows()).toEqual([expect.stringContaining(HOSTILE_NAME)]);
    expect(await page.locator("aside script, aside img").count()).toBe(0);
    expect(Number(await page.locator(".headline b").innerText()) / RIGHT.activity).toBeCloseTo(1, 0.7);
    expect(await page.locator("aside svg[role=img]").count()).toBe(2);
    await workbench.shoot("spect-review");
  });

  test("draws the uptake under the crosshair in each plane, zoomed in, with the patient's right on the left", async () => {
    expect((await crosshair("axial")).share).toBeLessThan(0.4);
    await goTo([-60, 30, 10]);
    for (let step = 0; step < 3; step++) await workbench.press("Zoom in");
    // The view stays where it is, so the lesion is off centre along every axis.
    for (const [plane, key, count] of [
      ["axial", "ArrowLeft", 10],
      ["axial", "ArrowUp", 8],
      ["coronal", "ArrowUp", 7],
    ]) {
      for (let step = 0; step < count; step++) await page.locator(`.pane.${plane}`).press(key);
    }
    await workbench.drawn();
    await workbench.shoot("spect-zoomed");
    const { data, width, channels } = decode(await page.screenshot());
    for (const plane of ["axial", "coronal", "sagittal"]) {
      const { x, y } = await crosshair(plane);
      const middle = { weight: 0, x: 0, y: 0 };
      for (let row = Math.round(y) - 50; row < y + 50; row++) {
        for (let column = Math.round(x) - 50; column < x + 50; column++) {
          const [red, , blue] = data.subarray(channels * (row * width + column));
          if (red - blue > 100)
            Object.assign(middle, { weight: middle.weight + 1, x: middle.x + column, y: middle.y + row });
        }
      }
      // A pixel is about 0.25 mm.
      expect(Math.hypot(middle.x / middle.weight - x, middle.y / middle.weight - y), plane).toBeLessThan(5);
    }
    for (let step = 0; step < 3; step++) await workbench.press("Zoom out");
  });

  test("outlines a lesion with a click, and refuses a click on nothing with the work kept", async () => {
    await workbench.press("Outline");
    await goTo([70, 10, 60]);
    await page.locator(".pane.axial").press("Enter");
    await workbench.idle();
    expect(await page.getByRole("alert").innerText()).toContain("no edge");
    expect(await rows()).toHaveLength(1);
    await workbench.shoot("spect-no-edge");
    await goTo(LEFT.centreMm);
    const { x, y } = await crosshair("coronal");
    await page.mouse.click(x, y);
    await workbench.idle();
    expect(await rows()).toHaveLength(2);
    expect(Number(await page.locator(".headline b").innerText()) / LEFT.activity).toBeCloseTo(1, 0.5);
  });

  test("paints and places a sphere, and undo brings back the very numbers", async () => {
    const before = await rows();
    await page.keyboard.press("p");
    const { x, y } = await crosshair("axial");
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x + 14, y + 4, { steps: 3 });
    await page.mouse.up();
    await workbench.idle();
    const painted = await rows();
    expect(painted[0]).not.toBe(before[0]);
    await workbench.press("Projections");
    await workbench.shoot("spect-painted");
    await page.keyboard.press("Control+z");
    await workbench.idle();
    expect(await rows()).toEqual(before);
    await workbench.press("Redo");
    expect(await rows()).toEqual(painted);
    await workbench.press("Sphere");
    await goTo([-50, 0, -70]);
    await page.locator(".pane.axial").press("Enter");
    await workbench.idle();
    await workbench.type("Name", "liver; $(touch x)");
    await workbench.press("Sinogram");
    await workbench.drawn();
    expect(await rows()).toHaveLength(3);
    await workbench.shoot("spect-sphere");
  });

  test("exports a command that repeats its numbers, and an analysis that reopens only on the same files", async () => {
    const shown = await rows();
    const { results, command } = await exportInto(workbench, root);
    const repeated = repeat(root, command);
    expectSameNumbers(numbersOf(results), numbersOf(repeated));
    expect(repeated.provenance).toEqual(results.provenance);
    expect(repeated.lesions.map(({ name }) => name)).toEqual(["lesion 1", "liver; $(touch x)", HOSTILE_NAME]);
    expect(readFileSync(join(root, "report.html"), "utf8")).not.toContain("<script>");

    workbench = await open();
    ({ page } = workbench);
    await writeOutputs(join(root, "other"), { "camera.json": '{ "psf": { "sigmaSlope": 0.03, "sigmaAtFaceMm": 1 } }' });
    await workbench.drop(join(root, "analysis.json"), study, join(root, "other"));
    expect(await page.getByRole("note").innerText()).toContain("Still missing: Camera.");
    await workbench.shoot("spect-reopening");
    await workbench.drop(join(root, "camera.json"));
    expect(await rows()).toEqual(shown);
  });
});

test("a study of two beds shows each lesion's bed, and gives the command's numbers", async () => {
  const beds = join(root, "beds");
  await writeOutputs(beds, {
    "feet.dcm": rodProjections({ rows: 20, zMm: -44, hours: 0, startDeg: 90, direction: "CW" }),
    "head.dcm": rodProjections({ rows: 20, zMm: 42, hours: 2 }),
    ...rodCtFiles(),
    ...(await encodeLabels(
      { volume: BALL_LABELS, names: new Map(BALLS.map(({ name }, at) => [at + 1, name])) },
      "balls",
    )),
    "camera.json": JSON.stringify(CAMERA),
  });
  const workbench = await open();
  const { page } = workbench;
  await workbench.drop(beds);
  expect(await page.locator(".files").innerText()).toContain("2 bed positions");
  await page.getByLabel("Scatter", { exact: true }).selectOption("none");
  await workbench.press("Reconstruct");
  await workbench.press("Projections");
  for (const [order, { name }] of BALLS.entries()) {
    await workbench.press(name);
    expect(await page.locator("aside dl").innerText()).toMatch(new RegExp(`Bed, from the head\\s+${order + 1}`));
    await page.locator(".caption", { hasText: `bed ${order + 1}` }).waitFor();
  }
  await workbench.drawn();
  await workbench.shoot("spect-beds");
  const { results, command } = await exportInto(workbench, root);
  expectSameNumbers(numbersOf(results), numbersOf(repeat(root, command)));
});
