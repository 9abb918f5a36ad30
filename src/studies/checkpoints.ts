import JSON5 from "json5";
import { VERSION } from "../core/results.ts";
import { sha256Hex } from "../formats/sha256.ts";

/** Keeps finished steps between runs. Keys are hexadecimal. A write must happen whole or not at all. */
export interface CheckpointStore {
  read(key: string): Promise<string | undefined>;
  write(key: string, text: string): Promise<void>;
}

async function keyOf(identity: unknown): Promise<string> {
  return sha256Hex(new TextEncoder().encode(JSON5.stringify([VERSION, identity])));
}

/** A power cut can shorten a file even after it was moved into place. */
function isWhole(text: string): boolean {
  try {
    return "result" in JSON5.parse(text);
  } catch {
    return false;
  }
}

/** Gives a function that does each piece of work once for this version and `identity`. */
export function checkpointed(
  store?: CheckpointStore,
): <Result>(identity: unknown, work: () => Promise<Result>) => Promise<Result> {
  const finished = new Map<string, string>();
  return async (identity, work) => {
    const key = await keyOf(identity);
    let text = finished.get(key) ?? (await store?.read(key)) ?? "";
    if (!isWhole(text)) {
      // JSON5 keeps NaN, which JSON would turn into null and arithmetic then into 0.
      text = JSON5.stringify({ result: await work() });
      await store?.write(key, text);
    }
    finished.set(key, text);
    // A fresh result goes through text too, so that a resumed run cannot differ.
    return JSON5.parse(text).result;
  };
}
