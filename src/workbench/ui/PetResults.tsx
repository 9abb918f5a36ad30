import { useSignal } from "@preact/signals";
import { nice } from "d3-array";
import type { ComponentChildren, VNode } from "preact";
import { averageOnto } from "../../core/average.ts";
import { frameMiddleSeconds } from "../../core/dynamic-scan.ts";
import { centredGrid } from "../../core/grid.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { chart, PALETTE, type Series } from "../../report/chart.ts";
import { html } from "../../report/html.ts";
import { type Field, fieldsOf, inPageWords } from "../analysis/fields.ts";
import type { PetView } from "../engine/pet.ts";
import type { PetFrames } from "../engine/pet-pictures.ts";
import { petView, review } from "../state/results.ts";
import { crosshairMm } from "../viewer/view.ts";
import { Charts, Switch, Warnings } from "./controls.tsx";
import { Setting } from "./Settings.tsx";
import { Waiting } from "./Waiting.tsx";

const CUBE_MM = 6;
const FIRST_PASS_SECONDS = 200;
/** Ends of the time axis that give few enough ticks for a narrow chart. */
const AXIS_ENDS_MINUTES = [20, 40, 80, 200, 400, 2000];

/** The first pass and the rest, side by side, since one time axis would hide the first. */
function CursorCurve({ scan, frame }: { scan: PetFrames; frame?: number }): VNode {
  const cube = centredGrid([1, 1, 1], [CUBE_MM, CUBE_MM, CUBE_MM], crosshairMm.value);
  const values = scan.frames.map(({ volume }) => averageOnto(volume, cube).data[0]);
  const middles = frameMiddleSeconds(scan);
  const part = (isEarly: boolean): ReturnType<typeof chart> => {
    const frames = [...middles.keys()].filter((index) => middles[index] <= FIRST_PASS_SECONDS === isEarly);
    const points = (shown: number[]): Series => ({
      x: shown.map((index) => middles[index] / (isEarly ? 1 : SECONDS_PER_MINUTE)),
      y: shown.map((index) => values[index]),
    });
    const series: Series[] = [
      points(frames),
      { ...points(frames.filter((index) => index === frame)), mark: "points", colour: PALETTE[1] },
    ];
    const end = isEarly
      ? FIRST_PASS_SECONDS
      : AXIS_ENDS_MINUTES.find((minutes) => minutes * SECONDS_PER_MINUTE >= middles[middles.length - 1]);
    const yRange = nice(Math.min(0, ...values), Math.max(...values) || 1, 5);
    return chart(series, {
      xLabel: isEarly ? "Time (s)" : "Time (min)",
      yLabel: "kBq/mL",
      xRange: end ? [0, end] : undefined,
      yRange,
      width: 176,
      height: 120,
    });
  };
  return (
    <section class="cursor-curve">
      <h3>At the crosshair, in a {CUBE_MM} mm cube</h3>
      <Charts markup={html`${part(true)}${part(false)}`.text} />
    </section>
  );
}

function Regions({ view: { table, regionPlots } }: { view: PetView }): VNode {
  if (table.rows.length === 0) return <p class="waiting">Drop a label map to have regions and their Patlak plots.</p>;
  return (
    <>
      <div class="list">
        <table>
          <thead>
            <tr>
              {table.columns.map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {table.rows.map((row, order) => (
              <tr key={order}>
                {row.map((cell, column) => (
                  <td key={column}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p class="note">Ki in mL/cm³/min; CMRglc in µmol/100 cm³/min.</p>
      <Charts markup={regionPlots} />
    </>
  );
}

interface PetResultsProps {
  scan: PetFrames;
  /** The one on show. */
  frame?: number;
  /** What the tool in use needs. */
  children: ComponentChildren;
}

export function PetResults({ scan, frame, children }: PetResultsProps): VNode {
  const tab = useSignal<"Input function" | "Regions" | "Summary">("Input function");
  const view = petView.latest.value;
  const fields = fieldsOf("pet");
  return (
    <aside aria-busy={view !== petView.current.value}>
      <CursorCurve scan={scan} frame={frame} />
      <div class="methods">
        {["segmentation", "correction"].map((name) => (
          <Setting key={name} name={name} field={fields.get(name) as Field} onChanged={review} />
        ))}
      </div>
      {children}
      {!view && <Waiting what="input function" />}
      {view && (
        <section class="estimate">
          <Warnings warnings={view.results.warnings} />
          <Switch value={tab} names={["Input function", "Regions", "Summary"]} />
          {tab.value === "Input function" && <Charts markup={view.inputCharts} />}
          {tab.value === "Regions" && <Regions view={view} />}
          {tab.value === "Summary" && view.summary.map((line) => <p key={line}>{inPageWords(line, "pet")}</p>)}
        </section>
      )}
    </aside>
  );
}
