import type { ProjectionScan } from "../../core/projections.ts";
import type { OutputFiles } from "../input-file.ts";
import { normalAngleDeg, signedTurnDeg } from "../scan-checks.ts";
import { fitsUint16 } from "../voxels.ts";
import { dataEntries, encodeInterfileHeader, type InterfileEntry } from "./header.ts";

const ANGLE_TOLERANCE_DEG = 1e-6;

function rotationEntries({ geometry, angleZero }: ProjectionScan): InterfileEntry[] {
  const angles = geometry.anglesDeg.map((angleDeg) => normalAngleDeg(angleDeg - (angleZero === "anterior" ? 180 : 0)));
  const firstStepDeg = angles.length > 1 ? signedTurnDeg(angles[0], angles[1]) : 360;
  const extentDeg = Number((firstStepDeg * angles.length).toFixed(5));
  const isRegular =
    extentDeg !== 0 &&
    angles.every(
      (angleDeg, view) =>
        Math.abs(signedTurnDeg(angles[0] + (view * extentDeg) / angles.length, angleDeg)) < ANGLE_TOLERANCE_DEG,
    );
  // Other readers would misplace irregular views, so those get no extent of rotation to go by.
  if (!isRegular)
    return [
      ["!SPECT STUDY (acquired data)", ""],
      [";# view angles", angles],
    ];
  return [
    ["!extent of rotation", Math.abs(extentDeg)],
    ["!SPECT STUDY (acquired data)", ""],
    ["!direction of rotation", extentDeg < 0 ? "CW" : "CCW"],
    ["start angle", angles[0]],
  ];
}

function orbitEntries(radiiMm: number[] | undefined): InterfileEntry[] {
  if (!radiiMm) return [];
  const isCircular = radiiMm.every((radiusMm) => radiusMm === radiiMm[0]);
  return [
    ["orbit", isCircular ? "Circular" : "Non-circular"],
    isCircular ? ["Radius", radiiMm[0]] : ["Radii", radiiMm],
  ];
}

function windowEntries({ windows }: ProjectionScan): InterfileEntry[] {
  return windows.flatMap(({ rangesKeV }, window) =>
    ["lower", "upper"].map((side, end): InterfileEntry => {
      const limits = rangesKeV.map((range) => range[end]);
      return [`energy window ${side} level [${window + 1}]`, limits.length > 1 ? limits : limits[0]];
    }),
  );
}

/** What Interfile has no key for. Other readers take these lines as comments. */
function extensionEntries(scan: ProjectionScan): InterfileEntry[] {
  return [
    [
      ";# angle zero",
      scan.angleZero ? `${scan.angleZero}${scan.isAngleZeroCertain === false ? " (assumed)" : ""}` : "DICOM",
    ],
    [";# centre in patient LPS (mm)", scan.geometry.centreMm],
    [";# frame of reference uid", scan.frameOfReferenceUid],
    [";# geometry unchecked", scan.isGeometryUnchecked],
    [";# view start times (sec)", scan.viewStartSeconds],
    [";# view heads", scan.viewHeads],
    [";# dead time corrected", scan.isDeadTimeCorrected],
    [";# scatter free", scan.isScatterFree],
    [";# injected activity (MBq)", scan.injectedMBq],
    [";# injection time", scan.injectionTime],
    [";# patient weight (kg)", scan.weightKg],
    ...scan.warnings.map((warning): InterfileEntry => [";# warning", warning]),
  ];
}

/** `stem`.hs and `stem`.s, which keep every field of the scan. Counts are 16-bit where they fit, and float otherwise. */
export function encodeInterfileProjections(scan: ProjectionScan, stem: string): OutputFiles {
  const { geometry, windows } = scan;
  const views = geometry.anglesDeg.length;
  const perWindow = windows[0].counts.length;
  const data = new (windows.every(({ counts }) => fitsUint16(counts)) ? Uint16Array : Float32Array)(
    perWindow * windows.length,
  );
  for (const [window, { counts }] of windows.entries()) data.set(counts, window * perWindow);
  const header = encodeInterfileHeader([
    ...dataEntries(`${stem}.s`, data instanceof Uint16Array),
    ["!total number of images", views * windows.length],
    ["study date", scan.startTime?.slice(0, 10).replaceAll("-", ":")],
    ["study time", scan.startTime?.slice(11)],
    ["isotope name", scan.radionuclide],
    ["decay corrected", scan.isDecayCorrected],
    ["number of energy windows", windows.length],
    ...windowEntries(scan),
    ["!SPECT STUDY (General)", ""],
    ["number of detector heads", 1],
    ["!number of images/energy window", views],
    ["!process status", "Acquired"],
    ["!matrix size [1]", geometry.bins],
    ["!matrix size [2]", geometry.rows],
    ["scaling factor (mm/pixel) [1]", geometry.binMm],
    ["scaling factor (mm/pixel) [2]", geometry.rowMm],
    ["!number of projections", views],
    ["!time per projection (sec)", scan.secondsPerView],
    ...rotationEntries(scan),
    ...orbitEntries(geometry.radiiMm),
    ...extensionEntries(scan),
  ]);
  return { [`${stem}.hs`]: header, [`${stem}.s`]: new Uint8Array(data.buffer) };
}
