import type { VNode } from "preact";
import { FIELD_GROUPS, type Field, optionsNamedIn } from "../analysis/fields.ts";
import { analysis, setOption } from "../state/study.ts";
import { problem } from "../state/tasks.ts";
import { Choice, TextInput } from "./controls.tsx";

export function Setting({ name, field, onChanged }: { name: string; field: Field; onChanged?(): void }): VNode {
  const { label, kind, unit, unset = "" } = field;
  const value = analysis.value.options[name];
  const onCommit = (next: string | boolean): void => {
    setOption(name, next);
    onChanged?.();
  };
  const common = { label, value: typeof value === "string" ? value : "", onCommit };
  if (kind === "switch") {
    return (
      <label class="tick">
        <input
          type="checkbox"
          checked={value === true}
          onChange={({ currentTarget }) => onCommit(currentTarget.checked)}
        />
        {label}
      </label>
    );
  }
  if (typeof kind !== "object") return <TextInput {...common} unit={unit} placeholder={unset} />;
  const others = kind.filter((choice) => choice !== unset || choice === value);
  return <Choice {...common} choices={[["", unset], ...others.map((choice) => [choice, choice] as const)]} />;
}

/** A group opens by itself where it holds a setting, or the field that an error asks for. */
export function Settings(): VNode {
  const { job, options } = analysis.value;
  const message = problem.value ?? "";
  const isAsked = ([name, { label }]: [string, Field]): boolean =>
    optionsNamedIn(message).includes(name) || message.includes(`“${label}”`);
  return (
    <>
      {Object.entries(FIELD_GROUPS[job]).map(([title, group], order) => {
        const fields = Object.entries(group);
        const open = (details: HTMLDetailsElement | null): void => {
          if (details && (order === 0 || fields.some((entry) => isAsked(entry) || entry[0] in options)))
            details.open = true;
        };
        return (
          <details key={title} ref={open}>
            <summary>{title}</summary>
            <div class="fields">
              {fields.map(([name, field]) => (
                <div key={name} class={isAsked([name, field]) ? "asked" : undefined}>
                  <Setting name={name} field={field} />
                </div>
              ))}
            </div>
          </details>
        );
      })}
    </>
  );
}
