import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { BLOOD_ACTIVITIES, BLOOD_QUANTITIES, type BloodQuantity, type BloodSamples } from "../../core/blood.ts";
import { formatNumber } from "../../core/format-number.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import { analysis, change, withoutUse } from "../state/study.ts";
import { enqueue } from "../state/tasks.ts";
import { Choice } from "./controls.tsx";

const EXAMPLE = "Paste cells from a spreadsheet, with their headings:\ntime (min)\tplasma (kBq/mL)\n20\t12.4";
const MOST_LISTED = 8;
const TITLES: Record<BloodQuantity, string> = {
  wholeBlood: "Whole blood",
  plasma: "Plasma",
  parentPlasma: "Parent in plasma",
  parentFraction: "Parent fraction",
  plasmaRatio: "Plasma / whole blood",
};

/** The numbers as they were understood, so that a wrong unit or decimal mark shows at once. */
function describe(blood: BloodSamples): string[] {
  return BLOOD_QUANTITIES.flatMap((quantity) => {
    const { timesSeconds = [], values = [] } = blood[quantity] ?? {};
    const [unit, divisor] = BLOOD_ACTIVITIES.includes(quantity) ? [" (kBq/mL)", 1000] : ["", 1];
    const listed = values
      .slice(0, MOST_LISTED)
      .map(
        (value, sample) =>
          `${formatNumber(value / divisor)} at ${formatNumber(timesSeconds[sample] / SECONDS_PER_MINUTE)} min`,
      );
    const rest = values.length > MOST_LISTED ? `, and ${values.length - MOST_LISTED} more` : "";
    return values.length > 0 ? `${TITLES[quantity]}${unit}: ${listed.join(", ")}${rest}.` : [];
  });
}

export function BloodPaste(): VNode {
  const form = useSignal({ text: "", timeUnit: "", activityUnit: "" });
  const update = (part: Partial<typeof form.value>): void => {
    form.value = { ...form.value, ...part };
    const { text, timeUnit, activityUnit } = form.value;
    if (text.trim() === "") return;
    enqueue("Reading the samples", async (engine) => {
      const units = { timeUnit: timeUnit || undefined, activityUnit: activityUnit || undefined };
      // If the table is refused, no other samples may stand in for it.
      change({ pastedBlood: undefined, inputs: withoutUse("blood") });
      change({ pastedBlood: await engine.readPasted(text, units) });
    });
  };
  const unitChoices = (units: string[]): [string, string][] => [
    ["", "from the headings"],
    ...units.map((unit): [string, string] => [unit, unit]),
  ];
  const clear = (): void => {
    form.value = { ...form.value, text: "" };
    change({ pastedBlood: undefined });
  };
  const { pastedBlood } = analysis.value;
  return (
    <fieldset>
      <legend>Blood samples</legend>
      <textarea
        aria-label="Blood samples"
        placeholder={EXAMPLE}
        rows={4}
        spellcheck={false}
        value={form.value.text}
        onInput={({ currentTarget: { value: text }, inputType }) => {
          if (inputType === "insertFromPaste") update({ text });
          else form.value = { ...form.value, text };
        }}
        onChange={({ currentTarget: { value: text } }) => (text.trim() ? update({ text }) : clear())}
      />
      <div class="fields">
        <Choice
          label="Time unit"
          value={form.value.timeUnit}
          choices={unitChoices(["s", "min"])}
          onCommit={(timeUnit) => update({ timeUnit })}
        />
        <Choice
          label="Activity unit"
          value={form.value.activityUnit}
          choices={unitChoices(["Bq/mL", "kBq/mL", "nCi/mL"])}
          onCommit={(activityUnit) => update({ activityUnit })}
        />
      </div>
      {pastedBlood && (
        <p class="understood">
          {describe(pastedBlood).join(" ")}{" "}
          <button type="button" onClick={clear}>
            Clear
          </button>
        </p>
      )}
    </fieldset>
  );
}
