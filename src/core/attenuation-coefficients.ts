import { bisector } from "d3-array";

/**
 * Energy in keV, then µ in 1/cm of water, ICRP cortical bone at 1.85 g/mL and lead at 11.35 g/mL, with coherent
 * scatter, from xraylib. The two rows at 88 keV straddle lead's K edge.
 */
const TABLE: number[][] = [
  [25, 0.5082, 3.828, 550.3],
  [30, 0.3756, 2.368, 344.1],
  [40, 0.2683, 1.193, 163],
  [50, 0.2269, 0.7674, 91.28],
  [60, 0.2059, 0.5739, 56.97],
  [70, 0.1929, 0.4715, 38.41],
  [80, 0.1837, 0.4108, 27.46],
  [88, 0.1779, 0.3782, 21.68],
  [88.01, 0.1778, 0.3781, 87.19],
  [100, 0.1707, 0.3441, 62.98],
  [120, 0.1614, 0.3082, 39.81],
  [140.5, 0.1537, 0.2847, 26.89],
  [170, 0.1446, 0.2616, 16.8],
  [208, 0.1352, 0.2409, 10.33],
  [250, 0.1268, 0.224, 6.772],
  [300, 0.1186, 0.2084, 4.576],
  [400, 0.1061, 0.1855, 2.636],
  [600, 0.08956, 0.1561, 1.416],
];
const COLUMNS = { water: 1, bone: 2, lead: 3 };

export const PHOTOPEAK_RANGE_KEV: [number, number] = [25, 600];

/** Interpolated between logarithms. */
export function attenuationPerCm(material: keyof typeof COLUMNS, energyKeV: number): number {
  const above = bisector((row: number[]) => row[0]).left(TABLE, energyKeV, 1, TABLE.length - 1);
  const [low, high, column] = [TABLE[above - 1], TABLE[above], COLUMNS[material]];
  return low[column] * (high[column] / low[column]) ** (Math.log(energyKeV / low[0]) / Math.log(high[0] / low[0]));
}
