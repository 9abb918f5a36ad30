import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { formatNumber } from "../../core/format-number.ts";
import type { LesionResult } from "../../spect/results.ts";
import type { SpectView } from "../engine/spect.ts";
import { addEdit, drawing, spectEstimate } from "../state/results.ts";
import { Charts, TextInput, Warnings } from "./controls.tsx";
import { type Outline, select, selected } from "./spect-tools.ts";
import { Waiting } from "./Waiting.tsx";

const interval = ({ interval95 }: LesionResult): string => interval95.map((limit) => formatNumber(limit)).join(" to ");

function Row({ outline, result }: { outline: Outline; result?: LesionResult }): VNode {
  const { label, name, volumeMl, isLesion } = outline;
  const [row, isSelected] = [useRef<HTMLTableRowElement>(null), label === selected.value?.label];
  useEffect(() => {
    if (isSelected) row.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected]);
  return (
    <tr ref={row} class={isSelected ? "selected" : isLesion ? "lesion" : "tissue"}>
      <th scope="row">
        <button type="button" title={name} onClick={() => select(outline)}>
          {name}
        </button>
      </th>
      <td>{formatNumber(volumeMl)}</td>
      {isLesion ? (
        <>
          <td class="estimate">{formatNumber(result?.concentration)}</td>
          <td class="estimate">{result && interval(result)}</td>
        </>
      ) : (
        <td colSpan={2} class="note">
          neighbour
        </td>
      )}
    </tr>
  );
}

function Estimate({ result, unit }: { result: LesionResult; unit: string }): VNode {
  const {
    concentration,
    standardError,
    activityMBq,
    suv,
    imageMean,
    shiftMm,
    shiftErrorMm,
    reducedChiSquare,
    alternatives,
  } = result;
  const outlineRange =
    alternatives &&
    [alternatives.outlineLarger, alternatives.outlineSmaller].map((other) => formatNumber(other.concentration));
  const facts = {
    Activity: activityMBq !== null && `${formatNumber(activityMBq)} MBq`,
    SUV: suv !== undefined && `${formatNumber(suv)} g/mL`,
    "Image mean, uncorrected": `${formatNumber(imageMean)} ${unit}`,
    "Outline 1 mm larger, smaller": outlineRange && `${outlineRange.join(", ")} ${unit}`,
    "Moved by the fit": shiftErrorMm && `${Math.hypot(...shiftMm).toFixed(1)} mm`,
    "Bed, from the head": result.bed?.toString(),
    "χ² per bin": reducedChiSquare?.toFixed(2),
  };
  return (
    <>
      <p class="headline">
        <b>{formatNumber(concentration)}</b> ± {formatNumber(standardError, 2)} {unit}{" "}
        <small>standard error, mainly counting noise</small>
      </p>
      <dl>
        {Object.entries(facts).map(
          ([term, value]) => value && [<dt key={term}>{term}</dt>, <dd key={value}>{value}</dd>],
        )}
      </dl>
    </>
  );
}

function Editor({ outline: { label, name, isLesion } }: { outline: Outline }): VNode {
  return (
    <div class="editor">
      <TextInput
        label="Name"
        value={name}
        onCommit={(text) => text && addEdit(() => ({ kind: "name", label, name: text }))}
      />
      <button
        type="button"
        title="A neighbour is modelled beside the lesions, but not reported"
        onClick={() => addEdit(() => ({ kind: "role", label, isLesion: !isLesion }))}
      >
        {isLesion ? "Make neighbour" : "Make lesion"}
      </button>
      <button type="button" onClick={() => addEdit(() => ({ kind: "remove", label }))}>
        Remove
      </button>
    </div>
  );
}

export function Lesions({ view: { unit, settings, referenceTime, warnings } }: { view: SpectView }): VNode {
  const [labels, estimate, chosen] = [drawing.latest.value?.labels, spectEstimate.latest.value, selected.value];
  const resultOf = (label?: number): LesionResult | undefined =>
    estimate?.results.lesions.find((lesion) => lesion.label === label);
  const [result, hasLesion] = [resultOf(chosen?.label), labels?.some(({ isLesion }) => isLesion)];
  const fitted = estimate?.results.beds?.find(({ bed }) => bed === result?.bed) ?? estimate?.results;
  const mapShiftMm = Math.hypot(...(fitted?.attenuationShiftMm ?? []));
  return (
    <aside aria-busy={estimate !== spectEstimate.current.value}>
      {labels && labels.length > 0 && (
        <div class="list">
          <table>
            <thead>
              <tr>
                <th>Outline</th>
                <th>mL</th>
                <th>{unit}</th>
                <th>95% interval</th>
              </tr>
            </thead>
            <tbody>
              {labels
                .toSorted((a, b) => Number(b.isLesion) - Number(a.isLesion))
                .map((outline) => (
                  <Row key={outline.label} outline={outline} result={resultOf(outline.label)} />
                ))}
            </tbody>
          </table>
        </div>
      )}
      {labels && !hasLesion && (
        <p class="waiting">No lesion yet. Choose Outline and click one, or place a sphere, or paint.</p>
      )}
      {(!labels || (hasLesion && !estimate)) && <Waiting what="estimate" />}
      <Warnings warnings={estimate?.results.warnings ?? warnings} />
      {chosen && <Editor key={chosen.label} outline={chosen} />}
      {result && (
        <section class="estimate">
          <Estimate result={result} unit={unit} />
          <Charts markup={estimate?.profiles.get(result.label) ?? ""} />
        </section>
      )}
      <p class="note">
        OSEM, {settings.iterations} × {settings.subsets} subsets; scatter: {settings.scatter}. Activity refers to{" "}
        {settings.decayTo === "scan" ? "the start of the scan" : "the injection"}
        {referenceTime && `, ${referenceTime.replace("T", " ")}`}.
        {mapShiftMm > 0 &&
          ` The fit moved the attenuation map ${mapShiftMm.toFixed(1)} mm; the slices show it unmoved.`}
      </p>
    </aside>
  );
}
