import type { ComponentChildren, VNode } from "preact";
import { USES } from "../analysis/analysis.ts";
import { inPageWords } from "../analysis/fields.ts";
import { analysis, notice, reopening } from "../state/study.ts";
import { problem } from "../state/tasks.ts";

function Message(props: { role: "alert" | "note"; onDismiss(): void; children: ComponentChildren }): VNode {
  return (
    <p class="message" role={props.role}>
      <span>{props.children}</span>
      <button type="button" class="dismiss" aria-label="Dismiss" onClick={props.onDismiss}>
        ×
      </button>
    </p>
  );
}

export function Messages(): VNode {
  const { job } = analysis.value;
  return (
    <footer>
      {problem.value && (
        <Message role="alert" onDismiss={() => (problem.value = undefined)}>
          {inPageWords(problem.value, job)}
        </Message>
      )}
      {reopening.value && (
        <Message role="note" onDismiss={() => (reopening.value = undefined)}>
          The saved analysis is not applied until you drop the very files that it was made from. Still missing:{" "}
          {reopening.value.missing.map((use) => USES[use].title).join(", ")}.
        </Message>
      )}
      {notice.value && (
        <Message role="note" onDismiss={() => (notice.value = undefined)}>
          {notice.value}
        </Message>
      )}
    </footer>
  );
}
