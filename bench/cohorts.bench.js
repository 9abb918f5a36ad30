import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { median } from "d3-array";
import { QUICK_PET, writeBidsDataset } from "../test/support/cohorts.js";
import { COMMAND, THREADS, timeCommand, withScratchFolder } from "./support.js";

const SUBJECTS = 4;
const STARTS = 21;

async function timeCohort(folder, subjects) {
  const dataset = join(folder, `${subjects}`);
  await writeBidsDataset(
    dataset,
    Array.from({ length: subjects }, (_, index) => `sub-${index + 1}`),
  );
  const options = [...QUICK_PET, "--labels", join(dataset, "derivatives/atlas"), "--threads", THREADS];
  const time = (level) => timeCommand(["bids", dataset, join(dataset, "derivatives/unspill"), level, ...options], 1);
  return { first: time("participant"), rerun: time("participant"), group: time("group") };
}

/** The two take turns, so that a busy moment slows both. */
function timeStarts() {
  const commands = [
    [COMMAND, "--help"],
    ["-e", "0"],
  ];
  const runs = Array.from({ length: STARTS }, () =>
    commands.map((words) => {
      const start = performance.now();
      spawnSync(process.execPath, words);
      return (performance.now() - start) / 1000;
    }),
  );
  const [seconds, peerSeconds] = commands.map((_, index) => median(runs, (run) => run[index]));
  const note = `${(seconds / peerSeconds).toFixed(1)} times as long as Node alone; the limit is 3.`;
  return { work: "unspill --help", seconds, peer: "node -e 0", peerSeconds, note };
}

export default () =>
  withScratchFolder(async (folder) => {
    const [few, many] = [await timeCohort(folder, SUBJECTS), await timeCohort(folder, 10 * SUBJECTS)];
    const row = (step, work) => {
      const [time, memory] = ["seconds", "peakMb"].map((measure) =>
        (many[step][measure] / few[step][measure]).toFixed(1),
      );
      const note = `${time} times the time and ${memory} times the memory of ${SUBJECTS} subjects; the limit is 12.`;
      return { work: `bids ${work}, ${10 * SUBJECTS} subjects of 48 × 56 × 44`, ...many[step], note };
    };
    return [row("first", "participant"), row("rerun", "rerun"), row("group", "group"), timeStarts()];
  });
