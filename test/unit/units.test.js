import { expect, test } from "vitest";
import { canonicalRadionuclide, decayFactor, halfLifeSeconds, meanDecayFactor } from "../../src/core/radionuclides.ts";
import { becquerelsPerMlPer, secondsPer } from "../../src/core/units.ts";

test.each([
  ["F-18", ["F18", "18F", "^18^Fluorine", "[18F]", "¹⁸F", "fluorine-18"]],
  ["Tc-99m", ["99mTc", "Tc99m", "^99m^Technetium", "TC-99M", "⁹⁹ᵐTc", "Tc99"]],
  ["Lu-177", ["lu177", "177Lu", "^177^Lutetium"]],
  [undefined, ["Lu-177m", "F-19", "", "constructor"]],
])("every usual spelling of %s gives one name", (name, spellings) => {
  for (const spelling of spellings) expect(canonicalRadionuclide(spelling), spelling).toBe(name);
});

test("activity halves in a half-life, and its mean over a frame is the integral", () => {
  const halfLife = halfLifeSeconds("99mTc");
  expect(halfLife).toBeCloseTo(21624.12, 6);
  expect(decayFactor(halfLife, 2 * halfLife)).toBeCloseTo(0.25, 12);
  expect(meanDecayFactor(halfLife, halfLife, 2 * halfLife)).toBeCloseTo(0.25 / Math.LN2, 12);
  expect(meanDecayFactor(halfLife, halfLife, halfLife)).toBeCloseTo(0.5, 12);
  expect(() => halfLifeSeconds("X-1")).toThrow(/not one of C-11/);
});

test("units convert whatever their letter case, and unknown ones give nothing", () => {
  expect(["s", "Minutes", "h", "m"].map(secondsPer)).toEqual([1, 60, 3600, undefined]);
  expect(["MBq/mL", "mCi/mL", "µCi/mL", "kg/mL"].map(becquerelsPerMlPer)).toEqual([1e6, 37e6, 37e3, undefined]);
  const concentrations = ["BQML", "kBq/cc", "nCi/mL", "MBq/L", "Bq/cm³", "Bq", "cps/mL"];
  expect(concentrations.map(becquerelsPerMlPer)).toEqual([1, 1e3, 37, 1e3, 1, undefined, undefined]);
});
