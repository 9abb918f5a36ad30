import { addFloat, at, floatAt } from "./arrays";
import { DepthMap } from "./depth-map";
import { energyStep } from "./photon";
import { planeLength } from "./planes";
import { linear, middleBin, middleRow, rotated, Scorer } from "./scorer";
import { DX, DY, FIRST, GROUP_BYTES, KEV, SECOND, storeEnd, VertexStore, X, Y, Z } from "./vertices";

/** `hit` holds the bin and row where the photon meets the face, its slopes along both, and their squared length. */
function scoreEscape(scorer: Scorer, vertex: usize, hit: usize, images: usize): void {
  const planes = scorer.planes;
  const slope = sqrt<f32>(load<f32>(hit, 64));
  const ring = <i32>(Mathf.log(slope / scorer.coreSlope) * scorer.ringsPerLog);
  if (ring >= scorer.ringCount) return;
  const response = at(
    scorer.tail,
    (energyStep(load<f32>(vertex, KEV)) * scorer.ringCount + ring) * (scorer.windowCount + 1),
  );
  const depthMm = floatAt(response, 0) / slope;
  const bin = load<f32>(hit) + depthMm * load<f32>(hit, 32) * planes.binsPerMm;
  const row = load<f32>(hit, 16) + depthMm * load<f32>(hit, 48) * planes.rowsPerMm;
  if (!(bin > 0 && row > 0 && bin < <f32>planes.width && row < <f32>planes.height)) return;
  const length = planeLength(planes);
  const pixel = at(images, <i32>bin + planes.width * <i32>row + ((load<i32>(vertex, KEV) & 3) > 0 ? length : 0));
  for (let window = 0; window < scorer.windowCount; window++) {
    addFloat(pixel, 2 * window * length, load<f32>(vertex, FIRST) * floatAt(response, 1 + window));
  }
}

/** Photons that meet the face this many bins or rows beyond the planes may still be counted inside them. */
const ENTRY_MARGIN: f32 = 8;

/**
 * Penetration and collimator scatter come from wide angles, along paths that forced detection does not follow. They
 * are scored from the photons that really left the body, into an unscattered and a scattered plane for each window.
 */
export function scoreEscapes(scorer: Scorer, map: DepthMap, escapes: VertexStore, hits: usize, images: usize): void {
  const planes = scorer.planes;
  const binReach = f32x4.splat(<f32>planes.width / 2 + ENTRY_MARGIN);
  const rowReach = f32x4.splat(<f32>planes.height / 2 + ENTRY_MARGIN);
  for (let group = escapes.pages, end = storeEnd(escapes); group < end; group += GROUP_BYTES) {
    const x = v128.load(group, X);
    const y = v128.load(group, Y);
    const towards = rotated(v128.load(group, DX), v128.load(group, DY), map.sine, map.cosine);
    const inverse = f32x4.div(f32x4.splat(1), towards);
    const binSlope = f32x4.mul(inverse, rotated(v128.load(group, DX), v128.load(group, DY), -map.cosine, map.sine));
    const rowSlope = f32x4.neg(f32x4.mul(inverse, v128.load(group, SECOND)));
    const squared = f32x4.add(f32x4.mul(binSlope, binSlope), f32x4.mul(rowSlope, rowSlope));
    const distance = f32x4.pmax(f32x4.splat(0), linear(rotated(x, y, map.sine, map.cosine), -1, map.radiusMm));
    const bin = linear(
      f32x4.add(rotated(x, y, -map.cosine, map.sine), f32x4.mul(distance, binSlope)),
      planes.binsPerMm,
      0,
    );
    const row = linear(f32x4.sub(f32x4.mul(distance, rowSlope), v128.load(group, Z)), planes.rowsPerMm, 0);
    const isTail = v128.and(
      f32x4.gt(towards, f32x4.splat(0)),
      f32x4.gt(squared, f32x4.splat(scorer.coreSlope * scorer.coreSlope)),
    );
    let lanes = i32x4.bitmask(
      v128.and(isTail, v128.and(f32x4.lt(f32x4.abs(bin), binReach), f32x4.lt(f32x4.abs(row), rowReach))),
    );
    v128.store(hits, linear(bin, 1, middleBin(planes)));
    v128.store(hits, linear(row, 1, middleRow(planes)), 16);
    v128.store(hits, binSlope, 32);
    v128.store(hits, rowSlope, 48);
    v128.store(hits, squared, 64);
    for (; lanes !== 0; lanes &= lanes - 1) scoreEscape(scorer, at(group, ctz(lanes)), at(hits, ctz(lanes)), images);
  }
}
