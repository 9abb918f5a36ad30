import type { VNode } from "preact";
import { review } from "../state/results.ts";
import { screen } from "../state/study.ts";
import { progress } from "../state/tasks.ts";

/** Stands where a result will be, or would be after a cancel or an error. */
export function Waiting({ what }: { what: string }): VNode {
  return (
    <p class="waiting">
      {progress.value ? (
        `${progress.value.step}…`
      ) : (
        <>
          There is no {what} yet. Your work is kept.
          <button type="button" onClick={review}>
            Compute it
          </button>
          <button type="button" onClick={() => (screen.value = "study")}>
            Change the settings
          </button>
        </>
      )}
    </p>
  );
}
