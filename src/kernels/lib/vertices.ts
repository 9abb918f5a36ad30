import { Photon } from "./photon";

// Vertices are stored four to a group, field by field, so that a vector holds one field of four of them.
/** The lowest byte of X, and that of Y, holds where the history began, in steps of ORIGIN_STEP_MM. */
export const X = 0;
export const Y = 16;
export const Z = 32;
export const DX = 48;
export const DY = 64;
/** The two lowest bits hold a tag: a collision's material, or how often an escaping photon has scattered, up to 3. */
export const KEV = 80;
/** Of a collision: its weight times `comptonScale`. Of an escape: its weight. */
export const FIRST = 96;
/** Of a collision: its weight times `coherentScale`. Of an escape: dz. */
export const SECOND = 112;
export const GROUP_BYTES: usize = 128;
export const PAGE_VERTICES = 256;
const ORIGIN_STEP_MM: f32 = 8;

function withOrigin(mm: f32, originMm: f32): i32 {
  return (reinterpret<i32>(mm) & ~255) | (<i32>nearest<f32>(originMm / ORIGIN_STEP_MM) & 255);
}

/** From a group's X or Y. */
export function originsMm(positions: v128): v128 {
  return f32x4.mul(f32x4.convert_i32x4_s(i32x4.shr_s(i32x4.shl(positions, 24), 24)), f32x4.splat(ORIGIN_STEP_MM));
}

/** Tasks claim pages as they need them. Those past `pageCapacity` all land on one spare page, and are lost. */
@unmanaged
export class VertexStore {
  pagesClaimed: i32;
  pageCapacity: i32;
  pages: usize;
}

const PAGE_BYTES: usize = (<usize>PAGE_VERTICES / 4) * GROUP_BYTES;

export function storeEnd(store: VertexStore): usize {
  return store.pages + <usize>store.pagesClaimed * PAGE_BYTES;
}

function isPageFull(vertices: VertexStore, cursor: usize): bool {
  return cursor === 0 || (cursor - vertices.pages) % PAGE_BYTES === 0;
}

/** Writes at `cursor`, which is 0 at first, and returns the next cursor. */
export function appendVertex(
  vertices: VertexStore,
  cursor: usize,
  photon: Photon,
  origin: Photon,
  tag: i32,
  first: f32,
  second: f32,
): usize {
  let to = cursor;
  if (isPageFull(vertices, cursor)) {
    to =
      vertices.pages + <usize>min(atomic.add<i32>(changetype<usize>(vertices), 1), vertices.pageCapacity) * PAGE_BYTES;
  }
  store<i32>(to, withOrigin(photon.x, origin.x), X);
  store<i32>(to, withOrigin(photon.y, origin.y), Y);
  store<f32>(to, photon.z, Z);
  store<f32>(to, photon.dx, DX);
  store<f32>(to, photon.dy, DY);
  store<i32>(to, (reinterpret<i32>(photon.keV) & ~3) | tag, KEV);
  store<f32>(to, first, FIRST);
  store<f32>(to, second, SECOND);
  return (to & 15) === 12 ? to + GROUP_BYTES - 12 : to + 4;
}

/** Fills the rest of a task's last page with weightless copies of a photon. */
export function closePage(vertices: VertexStore, cursor: usize, photon: Photon): void {
  for (let to = cursor; !isPageFull(vertices, to); ) to = appendVertex(vertices, to, photon, photon, 0, 0, 0);
}
