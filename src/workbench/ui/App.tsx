import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { openFiles } from "../state/open.ts";
import { analysis, hasUnsavedWork, items, screen } from "../state/study.ts";
import { cancel, progress } from "../state/tasks.ts";
import { ZOOM_STEP, zoomBy } from "../viewer/view.ts";
import { useKeys } from "./controls.tsx";
import { droppedFiles } from "./files.ts";
import { Header } from "./Header.tsx";
import { Messages } from "./Messages.tsx";
import { PetReview } from "./PetReview.tsx";
import { SpectReview } from "./SpectReview.tsx";
import { Start } from "./Start.tsx";
import { Study } from "./Study.tsx";

export function App(): VNode {
  const isDraggedOver = useSignal(false);
  useEffect(() => {
    const holdsFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes("Files") ?? false;
    addEventListener("dragover", (event) => {
      if (holdsFiles(event)) event.preventDefault();
      isDraggedOver.value = holdsFiles(event);
    });
    addEventListener("dragleave", () => (isDraggedOver.value = false));
    addEventListener("drop", (event) => {
      if (!holdsFiles(event)) return;
      event.preventDefault();
      isDraggedOver.value = false;
      openFiles(droppedFiles(event.dataTransfer as DataTransfer));
    });
    addEventListener("beforeunload", (event) => hasUnsavedWork.value && event.preventDefault());
  }, []);
  const zoomIn = (): void => zoomBy(ZOOM_STEP);
  useKeys({ escape: () => progress.value && cancel(), "+": zoomIn, "=": zoomIn, "-": () => zoomBy(1 / ZOOM_STEP) });

  const isOpen = items.value.length > 0;
  return (
    <div class={isDraggedOver.value ? "app dragged-over" : "app"}>
      <Header />
      {!isOpen && <Start />}
      {isOpen && screen.value === "study" && <Study />}
      {/* It stays mounted, because starting WebGL again takes a second or more. */}
      {isOpen && (
        <main class="review" hidden={screen.value !== "review"}>
          {analysis.value.job === "spect" ? <SpectReview /> : <PetReview />}
        </main>
      )}
      <Messages />
    </div>
  );
}
