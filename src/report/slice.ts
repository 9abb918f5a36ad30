import { max } from "d3-array";
import { contours } from "d3-contour";
import { encode as encodePng } from "fast-png";
import { averageOnto } from "../core/average.ts";
import { boxBetween } from "../core/box.ts";
import { formatNumber } from "../core/format-number.ts";
import {
  affineFromAxes,
  boundsMm,
  type Grid,
  invertAffine,
  subGrid,
  transformPoint,
  type Vec3,
  type Volume,
  type VoxelArray,
  vec3,
} from "../core/grid.ts";
import { html, type Markup } from "./html.ts";

export type Plane = "axial" | "coronal" | "sagittal";

/** Radiological convention: the patient's axes that run rightwards and downwards, and the sides' letters. */
export const PLANES: Record<
  Plane,
  { rightwards: Vec3; downwards: Vec3; normal: Vec3; left: string; right: string; top: string }
> = {
  axial: { rightwards: [1, 0, 0], downwards: [0, 1, 0], normal: [0, 0, 1], left: "R", right: "L", top: "A" },
  coronal: { rightwards: [1, 0, 0], downwards: [0, 0, -1], normal: [0, 1, 0], left: "R", right: "L", top: "S" },
  sagittal: { rightwards: [0, 1, 0], downwards: [0, 0, -1], normal: [1, 0, 0], left: "A", right: "P", top: "S" },
};
/** Black through red and yellow to white. */
const HOT_STOPS = ["#000", "#f00", "#ff0", "#fff"];
const COLOUR_BAR_HEIGHT = 30;
const ANATOMY_BRIGHTNESS = 0.6;

export interface SliceOptions {
  plane: Plane;
  centreMm: Vec3;
  widthMm: number;
  heightMm: number;
  /** Values are averaged over pixels of this size and over `thicknessMm`, which defaults to it. */
  pixelMm: number;
  thicknessMm?: number;
  /** The top of the colour scale. Default: the slice's highest value. */
  highest?: number;
  unit: string;
  /** Drawn in grey beneath the image. */
  anatomy?: { volume: Volume<VoxelArray>; range: [number, number] };
  /** Contours where a mask or a fraction crosses `level`, 0.5 by default. */
  outlines?: { volume: Volume<VoxelArray>; colour: string; level?: number; isDashed?: boolean }[];
  /** Default: 240. */
  displayWidth?: number;
}

export function sliceGrid({
  plane,
  centreMm,
  widthMm,
  heightMm,
  pixelMm,
  thicknessMm = pixelMm,
}: Omit<SliceOptions, "unit">): Grid {
  const { rightwards, downwards, normal } = PLANES[plane];
  const [width, height] = [Math.ceil(widthMm / pixelMm), Math.ceil(heightMm / pixelMm)];
  const originMm = vec3(
    (axis) => centreMm[axis] - ((rightwards[axis] * (width - 1) + downwards[axis] * (height - 1)) * pixelMm) / 2,
  );
  const steps = [rightwards, downwards, normal].map((direction, index) =>
    vec3((axis) => direction[axis] * (index === 2 ? thicknessMm : pixelMm)),
  );
  return { shape: [width, height, 1], affine: affineFromAxes(steps, originMm) };
}

const unitClamp = (value: number): number => Math.min(1, Math.max(0, value));

function pngUrl(image: Volume, highest: number, anatomy: SliceOptions["anatomy"]): string {
  const toGrey = (value: number, [low, high]: [number, number]): number => unitClamp((value - low) / (high - low));
  const grey = anatomy && averageOnto(anatomy.volume, image, (value) => toGrey(value, anatomy.range)).data;
  const data = new Uint8Array(3 * image.data.length);
  for (let pixel = 0; pixel < image.data.length; pixel++) {
    const beneath = grey ? ANATOMY_BRIGHTNESS * grey[pixel] : 0;
    const level = unitClamp(image.data[pixel] / highest);
    const opacity = unitClamp(3 * level);
    for (let channel = 0; channel < 3; channel++) {
      data[3 * pixel + channel] = 255 * (unitClamp(3 * level - channel) + beneath * (1 - opacity));
    }
  }
  const png = encodePng({ width: image.shape[0], height: image.shape[1], channels: 3, data });
  return `data:image/png;base64,${btoa(Array.from(png, (byte) => String.fromCharCode(byte)).join(""))}`;
}

/** Traced only in the part of the slice that the mask's grid reaches. */
function outlinePath(mask: Volume<VoxelArray>, slice: Grid, level: number, zoom: number): string {
  const { lowMm, highMm } = boundsMm(mask);
  const corners = [lowMm, highMm].map((corner) => transformPoint(invertAffine(slice.affine), corner));
  const [low, high] = [Math.min, Math.max].map((pick) => vec3((axis) => pick(corners[0][axis], corners[1][axis])));
  const { start, shape } = boxBetween(slice, low, high);
  if (shape.some((length) => length <= 0)) return "";
  const { data } = averageOnto(mask, subGrid(slice, { start, shape }));
  const rings = contours().size([shape[0], shape[1]]).contour(Array.from(data), level).coordinates.flat();
  const place = (point: number[]): string =>
    point.map((value, axis) => ((start[axis] + value) * zoom).toFixed(1)).join(" ");
  return rings.map((ring) => `M${ring.map(place).join("L")}Z`).join("");
}

/** One plane through a volume, with its sides marked and a colour bar, as SVG. */
export function slicePicture(volume: Volume<VoxelArray>, options: SliceOptions): Markup {
  const { plane, unit, anatomy, outlines = [], displayWidth: width = 240 } = options;
  const image = averageOnto(volume, sliceGrid(options));
  const highest = options.highest ?? (Math.max(max(image.data) ?? 0, 0) || 1);
  const zoom = width / image.shape[0];
  const height = Math.round(image.shape[1] * zoom);
  const paths = outlines.map(
    ({ volume: mask, colour, level = 0.5, isDashed }) =>
      html`<path d="${outlinePath(mask, image, level, zoom)}" stroke="${colour}" stroke-dasharray="${isDashed ? "4 3" : "none"}"/>`,
  );
  const stops = HOT_STOPS.map(
    (colour, index) => html`<stop offset="${index / (HOT_STOPS.length - 1)}" stop-color="${colour}"/>`,
  );
  const { left, right, top } = PLANES[plane];
  return html`<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="${plane} slice" width="${width}"
height="${height + COLOUR_BAR_HEIGHT}" viewBox="0 0 ${width} ${height + COLOUR_BAR_HEIGHT}">
<image href="${pngUrl(image, highest, anatomy)}" width="${width}" height="${height}" preserveAspectRatio="none"/>
<g fill="none" stroke-width="1.3">${paths}</g>
<g fill="#fff" stroke="#000" stroke-width="2" paint-order="stroke" text-anchor="middle"><text x="8" y="${height / 2}">${left}</text>
<text x="${width - 8}" y="${height / 2}">${right}</text><text x="${width / 2}" y="13">${top}</text></g>
<linearGradient id="hot">${stops}</linearGradient>
<rect x=".5" y="${height + 4}" width="${width - 1}" height="8" fill="url(#hot)" stroke="#8892a0"/>
<text y="${height + 25}">0</text><text x="${width}" y="${height + 25}" text-anchor="end">${formatNumber(highest)} ${unit}</text></svg>`;
}
