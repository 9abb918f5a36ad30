// Runs every *.bench.js here, or those whose names hold an argument: `npm run bench -- spect`.
import { readdirSync } from "node:fs";
import { printTable } from "../dist/cli/terminal.js";
import { formatNumber } from "../dist/core/format-number.js";

const wanted = process.argv.slice(2);
const names = readdirSync(new URL(".", import.meta.url)).filter(
  (name) => name.endsWith(".bench.js") && (wanted.length === 0 || wanted.some((word) => name.includes(word))),
);
const rows = [];
for (const name of names) rows.push(...(await (await import(`./${name}`)).default()));

printTable(
  ["Work", "Seconds", "Peak MB", "Compared with", "Its seconds", "Times faster"],
  rows.map(({ work, seconds, peakMb, peer, peerSeconds }) => [
    work,
    formatNumber(seconds),
    formatNumber(peakMb),
    peerSeconds ? peer : "–",
    formatNumber(peerSeconds),
    formatNumber(peerSeconds / seconds),
  ]),
);
for (const { work, note } of rows) if (note) console.log(`${work}: ${note}`);
