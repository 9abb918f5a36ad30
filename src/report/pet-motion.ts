import { frameMiddleSeconds } from "../core/dynamic-scan.ts";
import { SECONDS_PER_MINUTE } from "../core/units.ts";
import { type HeadMotion, LEAST_MOVE_MM } from "../pet/motion/correct.ts";
import type { PetResults } from "../pet/results.ts";
import { chart } from "./chart.ts";
import { html, type Markup } from "./html.ts";
import { figure, figures } from "./page.ts";

const CHARTS = [
  { part: "shiftMm", yLabel: "Shift (mm)", names: ["Left", "Back", "Up"], caption: "Shift of the head's centre" },
  {
    part: "rotationDegrees",
    yLabel: "Turn (degrees)",
    names: ["Nod (x)", "Tilt (y)", "Shake (z)"],
    caption: "Turn about its centre",
  },
] as const;
/** The axes reach at least this far, so that a still head looks still. */
const LEAST_RANGE = 2;

export function motionSummary({ hasMoved, largestMm, frames }: HeadMotion): string {
  const realigned = frames.filter((frame) => frame.isRealigned).length;
  const action = realigned > 0 ? `${realigned} of ${frames.length} frames realigned` : "no frame changed";
  return `Head motion: ${hasMoved ? "up to" : "none found, at most"} ${largestMm.toFixed(1)} mm; ${action}.`;
}

export function motionSection(results: PetResults): Markup {
  const { frames } = results.motion;
  const x = frameMiddleSeconds(results).map((seconds) => seconds / SECONDS_PER_MINUTE);
  const charts = CHARTS.map(({ part, yLabel, names, caption }) => {
    const reach = Math.ceil(Math.max(LEAST_RANGE, ...frames.flatMap((frame) => frame[part].map(Math.abs))));
    const series = names.map((name, axis) => ({ name, x, y: frames.map((frame) => frame[part][axis]) }));
    return figure(
      chart(series, { width: 540, height: 190, xLabel: "Time (min)", yLabel, yRange: [-reach, reach] }),
      caption,
    );
  });
  return html`<h2>Head motion</h2>${figures(charts)}
<p class="note">From where the head lay during the bolus. Frames that lie less than ${LEAST_MOVE_MM} mm from there are left as they are.</p>`;
}
