import type { VNode } from "preact";
import { BUILT_IN_CAMERAS } from "../../core/built-in-cameras.ts";
import { type Item, itemUsedAs, possibleUses, USES, type Use } from "../analysis/analysis.ts";
import { inPageWords } from "../analysis/fields.ts";
import { review } from "../state/results.ts";
import { analysis, change, items, needs, setUse, withoutUse } from "../state/study.ts";
import { BloodPaste } from "./BloodPaste.tsx";
import { Choice, TextInput } from "./controls.tsx";
import { Settings } from "./Settings.tsx";
import { FilePickers } from "./Start.tsx";

const ASKS: Partial<Record<Use, string>> = {
  projections: "Drop SPECT projections or a dynamic PET scan.",
  pet: "Drop a dynamic PET scan.",
  ct: "Drop the CT or an attenuation map.",
  camera: "Drop a camera file, or choose a built-in camera below.",
  blood: "Drop a table of blood samples, or paste them below.",
};

function ItemRow({ item }: { item: Item }): VNode {
  const { job, inputs } = analysis.value;
  const uses = possibleUses(item, job);
  const use = inputs.find((input) => input.item === item)?.use;
  const kind = item.role === "unknown" ? "not recognised" : item.role;
  return (
    <tr class={use ? undefined : "unused"}>
      <td>{item.shownPath}</td>
      <td>
        {item.summary?.startsWith(kind) ? item.summary : [kind, item.summary].filter(Boolean).join(", ")}
        {item.problem && <p class="note">{inPageWords(item.problem, job)}</p>}
      </td>
      <td>
        {uses.length > 0 && (
          <Choice
            label={`Use ${item.shownPath} as`}
            isLabelHidden
            value={use ?? ""}
            choices={[["", "not used"], ...uses.map((use) => [use, USES[use].title] as const)]}
            onCommit={(chosen) => setUse(item, (chosen || undefined) as Use | undefined)}
          />
        )}
      </td>
    </tr>
  );
}

function BuiltInCamera(): VNode {
  const camera = analysis.value.builtInCamera;
  const choose = (name: string): void =>
    change(name ? { builtInCamera: { name }, inputs: withoutUse("camera") } : { builtInCamera: undefined });
  const cameras = Array.from(BUILT_IN_CAMERAS, ([key, { name = key }]) => [key, name] as const);
  return (
    <fieldset class="camera">
      <legend>Camera</legend>
      <Choice
        label="Built-in camera"
        value={camera?.name ?? ""}
        choices={[["", itemUsedAs(analysis.value, "camera") ? "none: the camera file is used" : "none"], ...cameras]}
        onCommit={choose}
      />
      {camera && (
        <TextInput
          label="Sensitivity"
          unit="cps/MBq per head"
          placeholder="none: results in counts"
          value={camera.sensitivity ?? ""}
          onCommit={(text) => change({ builtInCamera: { name: camera.name, sensitivity: text || undefined } })}
        />
      )}
    </fieldset>
  );
}

/** What stops the job from starting, and then what it would do without. */
function questions(): string[] {
  const { job, options, pastedBlood } = analysis.value;
  const ask = (use: Use): string | undefined => {
    const roles: string[] = use === "ct" ? ["CT", "attenuation map"] : [USES[use].roles[0]];
    const isThere = items.value.some(({ role }) => roles.includes(role));
    return isThere ? `Choose the file to use as “${USES[use].title}”${use === "labels" ? ", if any" : ""}.` : ASKS[use];
  };
  const optional: Use[] = job === "pet" && !pastedBlood ? ["blood", "labels"] : ["labels"];
  return [
    ...[...needs.value, ...optional.filter((use) => !itemUsedAs(analysis.value, use))].flatMap((use) => ask(use) ?? []),
    ...(job === "pet" && !options.glucose ? ["Enter the plasma glucose, or there will be Ki but no CMRglc."] : []),
  ];
}

export function Study(): VNode {
  const isSpect = analysis.value.job === "spect";
  const asked = questions();
  return (
    <main class="study">
      <section>
        <h2>Files</h2>
        <table class="files">
          <thead>
            <tr>
              <th>File</th>
              <th>Recognised as</th>
              <th>Use as</th>
            </tr>
          </thead>
          <tbody>
            {items.value.map((item) => (
              <ItemRow key={item.paths[0]} item={item} />
            ))}
          </tbody>
        </table>
        <FilePickers />
      </section>
      <section class="form">
        <div>
          <h2>{isSpect ? "SPECT lesions" : "Brain PET input function"}</h2>
          {asked.length > 0 && (
            <ul class="questions" aria-label="Still missing">
              {asked.map((question) => (
                <li key={question}>{question}</li>
              ))}
            </ul>
          )}
          {isSpect ? <BuiltInCamera /> : <BloodPaste />}
          <Settings />
        </div>
        <button type="button" class="primary" disabled={needs.value.length > 0} onClick={review}>
          {isSpect ? "Reconstruct" : "Quantify"}
        </button>
      </section>
    </main>
  );
}
