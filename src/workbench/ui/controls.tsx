import { type Signal, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { inPageWords } from "../analysis/fields.ts";
import { analysis } from "../state/study.ts";

interface SliderProps {
  label: string;
  value: Signal<number>;
  min?: number;
  max: number;
  step?: number;
  /** The value in words, with its unit. */
  shown?: string;
  onSlide?(value: number): void;
}

export function Slider({ label, value, min = 0, max, step = 1, shown, onSlide }: SliderProps): VNode {
  const onInput = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    value.value = currentTarget.valueAsNumber;
    onSlide?.(value.value);
  };
  return (
    <label class="slider">
      {label}
      <input
        type="range"
        aria-label={label}
        aria-valuetext={shown}
        {...{ min, max, step }}
        value={value.value}
        onInput={onInput}
      />
      {shown && <span>{shown}</span>}
    </label>
  );
}

interface TextInputProps {
  label: string;
  value: string;
  unit?: string;
  placeholder?: string;
  /** Called on Enter, and on leaving the field. */
  onCommit(text: string): void;
}

/** Keeps what is being typed while the page around it is drawn again. */
export function TextInput({ label, value, unit, placeholder, onCommit }: TextInputProps): VNode {
  const draft = useSignal<string>();
  const commit = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    onCommit(currentTarget.value.trim());
    draft.value = undefined;
  };
  return (
    <label class="field">
      <span>
        {label}
        {unit && <small> {unit}</small>}
      </span>
      <input
        value={draft.value ?? value}
        placeholder={placeholder}
        spellcheck={false}
        autocomplete="off"
        onInput={({ currentTarget }) => (draft.value = currentTarget.value)}
        onChange={commit}
      />
    </label>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  /** Values with their titles. */
  choices: (readonly [string, string])[];
  isLabelHidden?: boolean;
  onCommit(value: string): void;
}

export function Choice({ label, value, choices, isLabelHidden, onCommit }: ChoiceProps): VNode {
  return (
    <label class="field">
      {!isLabelHidden && <span>{label}</span>}
      <select aria-label={label} value={value} onChange={({ currentTarget }) => onCommit(currentTarget.value)}>
        {choices.map(([choice, title]) => (
          <option key={choice} value={choice}>
            {title}
          </option>
        ))}
      </select>
    </label>
  );
}

interface SwitchProps<Name extends string> {
  value: Signal<Name>;
  names: readonly Name[];
  /** Default: the value. */
  current?: Name;
  hints?: Partial<Record<Name, string>>;
}

/** A row of buttons, of which one is down. */
export function Switch<Name extends string>({ value, names, current = value.value, hints }: SwitchProps<Name>): VNode {
  return (
    <div class="switch">
      {names.map((name) => (
        <button
          key={name}
          type="button"
          title={hints?.[name]}
          aria-pressed={current === name}
          onClick={() => (value.value = name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

/** Only for markup from the report's `html` template, which escapes every value. */
export function Charts({ markup }: { markup: string }): VNode {
  return <div class="charts" dangerouslySetInnerHTML={{ __html: markup }} />;
}

export function Warnings({ warnings }: { warnings: string[] }): VNode | null {
  if (warnings.length === 0) return null;
  return (
    <ul class="warnings" aria-label="Warnings">
      {warnings.map((warning) => (
        <li key={warning}>{inPageWords(warning, analysis.value.job)}</li>
      ))}
    </ul>
  );
}

/** Keys, in lower case and perhaps after "ctrl+" or "ctrl+shift+", that act unless text is being typed. */
export function useKeys(actions: Record<string, () => unknown>, isActive: boolean = true): void {
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const typing = "dialog *, textarea, select, input:not([type=range], [type=checkbox])";
      if (!isActive || event.altKey || (event.target as Element).matches(typing)) return;
      const modifiers = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
      const action = actions[modifiers + event.key.toLowerCase()];
      if (!action) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
