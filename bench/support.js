import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sum } from "d3-array";

export const COMMAND = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
/** Worker threads load this too, and share their process's figure. */
const REPORT_PEAK =
  "data:text/javascript,process.getBuiltinModule('worker_threads').isMainThread&&" +
  "process.on('exit',()=>console.error('peakKb',process.resourceUsage().maxRSS))";

/** Benchmarks run on two threads, as the peers do. */
export const THREADS = 2;

/** Runs the built command, and returns the median wall time and the highest resident memory over `repeats` runs. */
export function timeCommand(words, repeats = 3) {
  const runs = Array.from({ length: repeats }, () => {
    const start = performance.now();
    // A child starts with its parent's peak memory, so a shell stands between them.
    const run = spawnSync("sh", ["-c", '"$@"; exit', "sh", process.execPath, COMMAND, ...words.map(String)], {
      env: { ...process.env, NODE_OPTIONS: `--import=${REPORT_PEAK}` },
      encoding: "utf8",
    });
    if (run.status !== 0) throw new Error(`unspill ${words.join(" ")} failed:\n${run.stderr}`);
    // A cohort has two processes.
    const peakKb = sum(run.stderr.matchAll(/peakKb (\d+)/g), ([, peak]) => peak);
    return { seconds: (performance.now() - start) / 1000, peakMb: peakKb / 1024 };
  });
  const seconds = runs.map((run) => run.seconds).sort((a, b) => a - b)[Math.floor(repeats / 2)];
  return { seconds, peakMb: Math.max(...runs.map((run) => run.peakMb)) };
}

/** The JSON that a Python script prints, or undefined where the peer is not installed. */
export function runPeer(...words) {
  const run = spawnSync(process.env.UNSPILL_BENCH_PYTHON ?? "python3", words, { encoding: "utf8" });
  if (run.status === 0) return JSON.parse(run.stdout);
  console.error(`Peer skipped: ${run.error?.message ?? run.stderr.trim().split("\n").at(-1)}`);
  return undefined;
}

export async function withScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), "unspill-bench-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
