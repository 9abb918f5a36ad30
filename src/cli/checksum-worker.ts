import { parentPort, workerData } from "node:worker_threads";
import { sha256OfFile } from "./checksums.ts";

parentPort?.postMessage(new Map((workerData as string[]).map((path) => [path, sha256OfFile(path)])));
