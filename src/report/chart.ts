import { extent, nice, ticks } from "d3-array";
import { html, type Markup } from "./html.ts";

export interface Series {
  /** Shown in the legend. */
  name?: string;
  x: ArrayLike<number>;
  y: ArrayLike<number>;
  /** Half-lengths of error bars. */
  yError?: ArrayLike<number>;
  /** Default: "line". */
  mark?: "line" | "dashed" | "points";
  /** Default: the palette, in order. */
  colour?: string;
}

export interface ChartOptions {
  xLabel: string;
  yLabel: string;
  /** Default: the data's range, rounded outwards. Data beyond a given range are cut off. */
  xRange?: [number, number];
  yRange?: [number, number];
  /** Default: 360 × 240. */
  width?: number;
  height?: number;
}

/** Okabe and Ito's colours, which stay distinct with colour blindness. */
export const PALETTE: string[] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
const MARGIN = { left: 58, right: 14, top: 8, bottom: 36 };
const LEGEND = { lineHeight: 15, keyWidth: 22, letterWidth: 6.2 };
const TICK_COUNT = 5;

type Scale = (value: number) => number;

function roundedRange(values: number[]): [number, number] {
  const [low = 0, high = 1] = extent(values.filter(Number.isFinite));
  return low === high ? [low - 1, high + 1] : nice(low, high, TICK_COUNT);
}

function scale([low, high]: [number, number], from: number, to: number): Scale {
  return (value) => Math.round(10 * (from + ((value - low) / (high - low)) * (to - from))) / 10;
}

const colourOf = (series: Series, index: number): string => series.colour ?? PALETTE[index % PALETTE.length];

function marks({ x, y, yError, mark = "line" }: Series, colour: string, toX: Scale, toY: Scale): Markup {
  const shown = Array.from(x, (_, index) => index).filter((index) => Number.isFinite(x[index] + y[index]));
  const points = shown.map((index) => `${toX(x[index])} ${toY(y[index])}`);
  const bars = yError && shown.map((i) => `M${toX(x[i])} ${toY(y[i] - yError[i])}V${toY(y[i] + yError[i])}`).join("");
  // A path of zero-length strokes with round caps draws dots in a fraction of the bytes that circles take.
  const path =
    mark === "points"
      ? points.map((point) => `M${point}h0`).join("")
      : points.map((point, index) => `${index ? "L" : "M"}${point}`).join("");
  return html`<g stroke="${colour}" fill="none">${bars && html`<path d="${bars}"/>`}<path d="${path}" stroke-linecap="round"
stroke-linejoin="round" stroke-width="${mark === "points" ? 5 : 1.6}" stroke-dasharray="${mark === "dashed" ? "5 4" : "none"}"/></g>`;
}

/** Flows above the plot, so it never hides data. */
function legend(allSeries: Series[], width: number): { markup: Markup[]; height: number } {
  const markup: Markup[] = [];
  let [left, lines] = [Number.POSITIVE_INFINITY, 0];
  for (const [index, series] of allSeries.entries()) {
    if (!series.name) continue;
    const itemWidth = LEGEND.keyWidth + 10 + series.name.length * LEGEND.letterWidth;
    if (left + itemWidth > width) [left, lines] = [MARGIN.left, lines + 1];
    const middle = (lines - 0.5) * LEGEND.lineHeight;
    const x = series.mark === "points" ? [left + 9] : [left, left + 18];
    const key = marks({ x, y: [middle, middle], mark: series.mark }, colourOf(series, index), Number, Number);
    markup.push(html`${key}<text x="${left + LEGEND.keyWidth}" y="${middle + 4}">${series.name}</text>`);
    left += itemWidth;
  }
  return { markup, height: lines * LEGEND.lineHeight };
}

/** An SVG chart of lines and points on linear axes. */
export function chart(allSeries: Series[], options: ChartOptions): Markup {
  const { width = 360, height: plotHeight = 240 } = options;
  const key = legend(allSeries, width);
  const height = plotHeight + key.height;
  const yValues = allSeries.flatMap(({ y, yError }) =>
    Array.from(y).flatMap((value, index) => (yError ? [value - yError[index], value + yError[index]] : value)),
  );
  const xRange = options.xRange ?? roundedRange(allSeries.flatMap(({ x }) => Array.from(x)));
  const yRange = options.yRange ?? roundedRange(yValues);
  const [left, right, top, bottom] = [
    MARGIN.left,
    width - MARGIN.right,
    MARGIN.top + key.height,
    height - MARGIN.bottom,
  ];
  const [toX, toY] = [scale(xRange, left, right), scale(yRange, bottom, top)];
  const xTicks = ticks(...xRange, TICK_COUNT).map(
    (tick) =>
      html`<path d="M${toX(tick)} ${bottom}v4" stroke="#8892a0"/><text x="${toX(tick)}" y="${bottom + 16}">${tick}</text>`,
  );
  const yTicks = ticks(...yRange, TICK_COUNT).map(
    (tick) =>
      html`<path d="M${left} ${toY(tick)}H${right}" stroke="#e4e8ed"/><text x="${left - 5}" y="${toY(tick) + 4}">${tick}</text>`,
  );
  const area = [left - 3, top - 3, right - left + 6, bottom - top + 6];
  return html`<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="${options.yLabel} against ${options.xLabel}"
width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="system-ui, sans-serif" font-size="11" fill="#1c2430">
<rect width="${width}" height="${height}" fill="#fff"/>${key.markup}<g text-anchor="end">${yTicks}</g>
<g text-anchor="middle">${xTicks}<text x="${(left + right) / 2}" y="${height - 4}">${options.xLabel}</text>
<text transform="translate(11 ${(top + bottom) / 2}) rotate(-90)">${options.yLabel}</text></g>
<path d="M${left} ${top}V${bottom}H${right}" fill="none" stroke="#8892a0"/>
<svg aria-hidden="true" x="${area[0]}" y="${area[1]}" width="${area[2]}" height="${area[3]}" viewBox="${area.join(" ")}">
${allSeries.map((series, index) => marks(series, colourOf(series, index), toX, toY))}</svg></svg>`;
}
