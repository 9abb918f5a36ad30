import { type ChildProcess, fork } from "node:child_process";
import { InputError } from "../core/errors.ts";
import type { RunOptions } from "../core/progress.ts";
import type { StagedResult } from "./study-store.ts";
import type { WorkerMessage, WorkOrder } from "./study-worker.ts";

/** Analyses studies in a second process, so that even one that runs out of memory takes no other with it. */
export class StudyProcess {
  #child: ChildProcess | undefined;

  run(order: WorkOrder, onProgress: RunOptions["onProgress"]): Promise<StagedResult> {
    if (!this.#child?.connected) {
      this.#child = fork(new URL("study-worker.js", import.meta.url), {
        execArgv: [],
        stdio: ["ignore", "ignore", "inherit", "ipc"],
      });
    }
    const child = this.#child;
    const finished = new Promise<StagedResult>((resolve, reject) => {
      child.on("error", reject).on("exit", (status, signal) => {
        reject(
          new InputError(`The analysis was stopped (${signal ?? `status ${status}`}), perhaps for lack of memory.`),
        );
      });
      child.on("message", (message: WorkerMessage) => {
        if ("progress" in message) onProgress?.(...message.progress);
        else if ("result" in message) resolve(message.result);
        else {
          // A fault of the program may have left the shared memory in any state.
          if (!message.isRefusal) this.close();
          reject(new InputError(message.isRefusal ? message.failure : `unspill has a fault. ${message.failure}`));
        }
      });
      child.send(order);
    });
    return finished.finally(() => {
      for (const event of ["exit", "message"]) child.removeAllListeners(event);
      child.removeAllListeners("error").on("error", () => {});
    });
  }

  close(): void {
    if (this.#child?.connected) this.#child.disconnect();
  }
}
