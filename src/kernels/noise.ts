import { floatAt, setFloat } from "./lib/arrays";
import { poisson, seedRandom } from "./lib/random";

/** Replaces one chunk of expected counts by Poisson draws. */
export function drawPoisson(chunk: i32, _thread: i32, counts: usize, length: i32, chunkLength: i32, seed: u32): void {
  seedRandom(seed, chunk);
  for (let index = chunk * chunkLength, end = min(length, index + chunkLength); index < end; index++) {
    setFloat(counts, index, <f32>poisson(floatAt(counts, index)));
  }
}
