import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { writeOutputs } from "../../dist/cli/node.js";
import { voxelCentreMm } from "../../dist/core/grid.js";
import { memoryFile, readBlood, readVolume, simulatePet } from "../../dist/index.js";
import { scratchFolder } from "../support/cli.js";
import { expectSameNumbers, exportInto, PATIENT, repeat, useBrowser } from "../support/workbench.js";

const root = scratchFolder();
const study = join(root, PATIENT);
const open = useBrowser();
const numbersOf = ({ regions, input }) => [...regions.flatMap(({ ki, cmrglc }) => [ki, cmrglc]), ...input.frameMeans];
let files;

beforeAll(async () => {
  files = await simulatePet({ size: "small", seed: 2 });
  const { "pet.nii.gz": pet, "pet.json": sidecar, "regions.nii.gz": regions } = files;
  const names = files["regions.tsv"].replace(/^1\t.*/m, "1\t<script>alert(1)</script>");
  await writeOutputs(study, {
    "pet.nii.gz": pet,
    "pet.json": sidecar,
    "regions.nii.gz": regions,
    "regions.tsv": names,
  });
});

describe("PET, from dropped files to export", () => {
  let workbench;
  let page;
  const goTo = async (pointMm) => {
    for (const [axis, name] of [..."xyz"].entries()) await workbench.type(name, pointMm[axis]);
  };
  const expectRepeated = async (folder) => {
    const { results } = await exportInto(workbench, folder);
    const repeated = repeat(folder, ". ./repeat.sh", join(study, "pet.nii.gz"), join(study, "regions.nii.gz"));
    expectSameNumbers(numbersOf(results), numbersOf(repeated));
    expect(repeated.provenance.inputs).toEqual(results.provenance.inputs);
    return results;
  };

  test("asks for blood and glucose, and reads samples pasted from a spreadsheet", async () => {
    workbench = await open();
    ({ page } = workbench);
    await workbench.drop(study);
    expect(await page.getByLabel("Still missing").innerText()).toMatch(/blood samples.*glucose/s);
    const { wholeBlood, plasma } = await readBlood(memoryFile(files, "venous_blood.tsv"));
    const cells = plasma.timesSeconds.map((seconds, row) =>
      [seconds / 60, wholeBlood.values[row] / 1000, plasma.values[row] / 1000].join("\t").replaceAll(".", ","),
    );
    await page
      .getByRole("textbox", { name: "Blood samples" })
      .fill([PATIENT, "Time (min)\tWhole blood\tPlasma", ...cells].join("\r\n"));
    await page.keyboard.press("Tab");
    await workbench.idle();
    expect(await page.getByRole("alert").innerText()).toContain("activity unit");
    await page.getByLabel("Activity unit", { exact: true }).selectOption("kBq/mL");
    await workbench.idle();
    expect(await page.locator(".understood").innerText()).toContain(
      `${(plasma.values[0] / 1000).toPrecision(3)} at 20.0 min`,
    );
    await workbench.type(/Plasma glucose/, 90);
    await workbench.shoot("pet-study");
  });

  test("refuses glucose in mg/dL, still shows the frames, and then quantifies", async () => {
    await workbench.press("Quantify");
    expect(await page.getByRole("alert").innerText()).toContain("looks like mg/dL");
    await page.getByLabel("Frame", { exact: true }).fill("2");
    await workbench.drawn();
    expect(await page.locator(".colour-bar").innerText()).toContain("Frame 3");
    await workbench.shoot("pet-refused");
    await workbench.press("Study");
    await workbench.type(/Plasma glucose/, 5);
    await workbench.press("Quantify");
    await workbench.press("First pass");
    await workbench.drawn();
    expect(await page.locator("aside").innerText()).toMatch(/Carotids, raw.*Corrected whole blood.*samples/s);
    await workbench.shoot("pet-review");
    await workbench.press("CMRglc");
    await workbench.press("Regions");
    await workbench.drawn();
    expect(await page.locator("aside figcaption").first().innerText()).toContain("<script>alert(1)</script>: Ki");
    expect(await page.locator("aside script").count()).toBe(0);
    await workbench.shoot("pet-map");
  });

  test("takes the lower bound from a click, and exports a script that repeats its numbers", async () => {
    await workbench.press("First pass");
    await workbench.press("Lower bound");
    const { width, height } = await page.locator(".pane.coronal").boundingBox();
    await page.locator(".pane.coronal").click({ position: { x: width / 2, y: height / 2 + 78 } });
    await workbench.press("Summary");
    await workbench.drawn();
    await workbench.shoot("pet-bound");
    const { provenance } = await expectRepeated(join(root, "bound"));
    expect(provenance.settings.lowerBoundMm).toBe(Number(await page.getByLabel("z", { exact: true }).inputValue()));
  });

  test("quantifies with the LMA regions that the user picks", async () => {
    await workbench.press("Pick regions");
    await page.getByLabel("LMA regions").fill("1500");
    await workbench.idle();
    const truth = await readVolume(memoryFile(files, "truth/carotids.nii.gz"));
    const pointsMm = [...truth.data.keys()]
      .filter((voxel) => truth.data[voxel])
      .map((voxel) => voxelCentreMm(truth, voxel));
    for (const side of [-1, 1]) {
      const own = pointsMm.filter(([x]) => Math.sign(x) === side);
      await goTo(own[Math.floor(own.length / 2)]);
      await page.locator(".pane.axial").press("Enter");
    }
    await workbench.drawn();
    await workbench.shoot("pet-regions");
    await workbench.press("Use the picked regions as carotids");
    await workbench.shoot("pet-picked");
    const { provenance, regions } = await expectRepeated(join(root, "picked"));
    expect(provenance.settings.isVesselMaskGiven).toBe(true);
    const ratio = regions[0].ki / JSON.parse(files["truth/truth.json"]).regions[regions[0].label].ki;
    expect(Math.abs(ratio - 1)).toBeLessThan(0.1);
  });
});

test("a large compressed scan that is cut short is refused as that", async () => {
  const [cut, whole] = [join(root, "cut"), files["pet.nii.gz"]];
  expect(whole.length).toBeGreaterThan(2 ** 23);
  await writeOutputs(cut, { "pet.nii.gz": whole.subarray(0, whole.length / 2), "pet.json": files["pet.json"] });
  const workbench = await open();
  await workbench.drop(cut);
  await workbench.press("Quantify");
  expect(await workbench.page.getByRole("alert").innerText()).toContain("cut short");
});
