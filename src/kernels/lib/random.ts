// The state is a module global, so each thread has its own. A task seeds it first, which makes results
// independent of the thread that runs the task.
let state: u64 = 0;

/** SplitMix64's finaliser (Steele, Lea and Flood 2014). */
function mix(value: u64): u64 {
  let z = (value ^ (value >> 30)) * (((<u64>0xbf58476d) << 32) | 0x1ce4e5b9);
  z = (z ^ (z >> 27)) * (((<u64>0x94d049bb) << 32) | 0x133111eb);
  return z ^ (z >> 31);
}

export function seedRandom(seed: u32, stream: u32): void {
  state = mix(((<u64>seed) << 32) | <u64>stream);
}

export function randomBits(): u64 {
  state += ((<u64>0x9e3779b9) << 32) | 0x7f4a7c15;
  return mix(state);
}

/** Strictly between 0 and 1, so that its logarithm is finite. */
export function uniform(): f32 {
  return (<f32>(<i32>(randomBits() >> 41)) + 0.5) / 8388608;
}

export function uniformDouble(): f64 {
  return (<f64>(<i64>(randomBits() >> 12)) + 0.5) / 4503599627370496;
}

/** Stirling's series from 10 up, where it is good to 1e-8. */
function logFactorial(count: f64): f64 {
  if (count < 10) {
    let product: f64 = 1;
    for (let factor: f64 = 2; factor <= count; factor++) product *= factor;
    return Math.log(product);
  }
  const correction = (1.0 / 12 - 1.0 / (360 * count * count)) / count;
  return (count + 0.5) * Math.log(count) - count + 0.5 * Math.log(2 * Math.PI) + correction;
}

/** Exact: inversion for small means, and transformed rejection (Hörmann 1993, PTRS) from 10 up. */
export function poisson(mean: f64): f64 {
  if (!(mean > 0)) return 0;
  if (mean < 10) {
    let remaining = uniformDouble();
    // 1 − mean is below exp(−mean), which spares most draws in sparse data the exponential.
    if (remaining < 1 - mean) return 0;
    let probability = Math.exp(-mean);
    let count: f64 = 0;
    while (remaining > probability && count < 100) {
      remaining -= probability;
      count++;
      probability *= mean / count;
    }
    return count;
  }
  const b = 0.931 + 2.53 * Math.sqrt(mean);
  const a = -0.059 + 0.02483 * b;
  let count: f64 = 0;
  while (true) {
    const u = uniformDouble() - 0.5;
    const v = uniformDouble();
    const margin = 0.5 - Math.abs(u);
    count = Math.floor(((2 * a) / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) break;
    if (count < 0 || (margin < 0.013 && v > margin)) continue;
    const hat = (v * (1.1239 + 1.1328 / (b - 3.4))) / (a / (margin * margin) + b);
    if (Math.log(hat) <= count * Math.log(mean) - mean - logFactorial(count)) break;
  }
  return count;
}
