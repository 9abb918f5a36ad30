import { join } from "node:path";
import { expect, it } from "vitest";
import { REFERENCE } from "../support/cli.js";
import { reconstructLutetium } from "../support/lutetium.js";

it("agrees with TEW on the kidneys of a real Lu-177 scan, and finds less scatter", async () => {
  const folder = join(REFERENCE, "spect/ge-lu177");
  const [windows, photons] = [
    await reconstructLutetium(folder, "tew"),
    await reconstructLutetium(folder, "monte-carlo"),
  ];
  for (const kidney of [0, 1]) expect(Math.abs(photons.organs[kidney] / windows.organs[kidney] - 1)).toBeLessThan(0.05);
  expect(photons.scatterFraction).toBeGreaterThan(0.25);
  expect(photons.scatterFraction).toBeLessThan(windows.scatterFraction);
  expect(photons.acquisition.warnings.join()).toMatch(/takes Lu-177 from the photopeak/);
});
