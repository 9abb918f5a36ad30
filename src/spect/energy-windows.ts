import { greatest, least, sum } from "d3-array";
import { InputError } from "../core/errors.ts";
import type { EnergyWindow } from "../core/projections.ts";

export interface ChosenWindows {
  peak: EnergyWindow;
  /** The windows that adjoin the photopeak's, where the scan has them. */
  lower?: EnergyWindow;
  upper?: EnergyWindow;
}

/** A neighbour's limit may miss the photopeak window's by this fraction of the energy. */
const ADJOINING_GAP = 0.05;

export const windowWidthKeV = (window: EnergyWindow): number => sum(window.rangesKeV, ([low, high]) => high - low);

export function holdsEnergy(window: EnergyWindow, energyKeV: number): boolean {
  return window.rangesKeV.some(([low, high]) => energyKeV >= low && energyKeV <= high);
}

export function describeWindow({ rangesKeV }: EnergyWindow): string {
  return rangesKeV.length > 0
    ? `${rangesKeV.map((range) => range.map((limit) => +limit.toFixed(1)).join("–")).join(" + ")} keV`
    : "unstated limits";
}

function choosePeak(windows: EnergyWindow[], energyKeV?: number): EnergyWindow {
  const list = windows.map(describeWindow).join(", ");
  if (windows.length === 1 && (energyKeV === undefined || windows[0].rangesKeV.length === 0)) return windows[0];
  if (energyKeV === undefined)
    throw new InputError(`The scan has several energy windows (${list}). Choose the photopeak with --window KEV.`);
  const candidates = windows.filter((window) => holdsEnergy(window, energyKeV));
  // A wide window that spans the whole spectrum is sometimes recorded too, for dead time.
  const peak = least(candidates, windowWidthKeV);
  if (!peak)
    throw new InputError(
      `No energy window holds ${energyKeV} keV. The scan has ${list}. Check the camera, or give --window KEV.`,
    );
  if (candidates.some((other) => other !== peak && windowWidthKeV(other) < 1.5 * windowWidthKeV(peak))) {
    throw new InputError(
      `Several energy windows hold ${energyKeV} keV (${list}). Give --window an energy that only one holds.`,
    );
  }
  return peak;
}

export function chooseWindows(windows: EnergyWindow[], energyKeV?: number): ChosenWindows {
  const peak = choosePeak(windows, energyKeV);
  if (peak.rangesKeV.length !== 1) return { peak };
  const [[low, high]] = peak.rangesKeV;
  const adjoining = (limitKeV: number, side: number): EnergyWindow | undefined => {
    const near = windows.filter(
      (window) =>
        window !== peak &&
        window.rangesKeV.length === 1 &&
        Math.abs(window.rangesKeV[0][side] - limitKeV) <= ADJOINING_GAP * limitKeV,
    );
    const outward = near.filter(({ rangesKeV: [range] }) => (side === 1 ? range[0] < low : range[1] > high));
    return greatest(outward, (window) => -Math.abs(window.rangesKeV[0][side] - limitKeV));
  };
  return { peak, lower: adjoining(low, 1), upper: adjoining(high, 0) };
}
