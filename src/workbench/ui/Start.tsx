import type { VNode } from "preact";
import { openExample, openFiles } from "../state/open.ts";
import { progress } from "../state/tasks.ts";
import { chosenFiles } from "./files.ts";

export function FilePickers(): VNode {
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    if (currentTarget.files?.length) openFiles(Promise.resolve(chosenFiles(currentTarget.files)));
    currentTarget.value = "";
  };
  return (
    <p class="buttons">
      <label class="button">
        Choose files
        <input type="file" multiple onChange={onChange} />
      </label>
      <label class="button">
        Choose a folder
        <input type="file" {...{ webkitdirectory: true }} onChange={onChange} />
      </label>
    </p>
  );
}

export function Start(): VNode {
  const isBusy = progress.value !== undefined;
  return (
    <main class="start">
      <h1>True activity in structures too small for the scanner</h1>
      <section class="drop">
        <h2>Drop a study's files or folder, or a saved analysis</h2>
        <p class="note">They are read by this page, on this computer. Nothing is sent anywhere.</p>
        <FilePickers />
      </section>
      <div class="jobs">
        <section>
          <h2>SPECT lesions</h2>
          <p>
            Projections in DICOM or Interfile, a CT or attenuation map, and a camera. Bring outlines or draw them here.
          </p>
          <button type="button" disabled={isBusy} onClick={() => openExample("spect")}>
            Try a simulated chest
          </button>
        </section>
        <section>
          <h2>Brain PET input function</h2>
          <p>
            A dynamic scan in DICOM, ECAT 7 or NIfTI with its sidecar, and a few late blood samples. Regions are
            optional.
          </p>
          <button type="button" disabled={isBusy} onClick={() => openExample("pet")}>
            Try a simulated head
          </button>
        </section>
      </div>
      <p class="note">For research. Not a medical device.</p>
    </main>
  );
}
