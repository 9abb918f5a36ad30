import { at, floatAt, setFloat } from "./lib/arrays";

/** A symmetric filter along one axis of an array with shape [inner, length, outer], first index fastest. */
@unmanaged
export class AxisFilter {
  source: usize;
  target: usize;
  inner: i32;
  length: i32;
  /** From the centre outwards: radius + 1 floats. */
  taps: usize;
  radius: i32;
  lineCount: i32;
  linesPerTask: i32;
  /** Per thread, when `inner` is 1: `scratchLength` floats, at least length + 2·radius. */
  scratch: usize;
  scratchLength: i32;
}

/** Mirrors about the outer faces, which keeps both totals and constants. */
function reflect(index: i32, length: i32): i32 {
  if (index >= 0 && index < length) return index;
  const folded = (index < 0 ? -1 - index : index) % (2 * length);
  return folded < length ? folded : 2 * length - 1 - folded;
}

/** target = kept·target + weight·(before + after), over exactly `count` floats. */
function addPair(target: usize, isFirst: bool, before: usize, after: usize, weight: f32, count: i32): void {
  const weights = f32x4.splat(weight);
  let index = 0;
  for (; index + 4 <= count; index += 4) {
    const pair = f32x4.mul(weights, f32x4.add(v128.load(at(before, index)), v128.load(at(after, index))));
    v128.store(at(target, index), isFirst ? pair : f32x4.add(pair, v128.load(at(target, index))));
  }
  for (; index < count; index++) {
    const pair = weight * (floatAt(before, index) + floatAt(after, index));
    setFloat(target, index, isFirst ? pair : pair + floatAt(target, index));
  }
}

function filterContiguousLine(filter: AxisFilter, line: i32, padded: usize): void {
  const length = filter.length;
  const source = at(filter.source, line * length);
  for (let index = -filter.radius; index < length + filter.radius; index++) {
    setFloat(padded, index, floatAt(source, reflect(index, length)));
  }
  for (let tap = 0; tap <= filter.radius; tap++) {
    const weight = floatAt(filter.taps, tap) * (tap === 0 ? 0.5 : 1);
    addPair(at(filter.target, line * length), tap === 0, at(padded, -tap), at(padded, tap), weight, length);
  }
}

function filterAcrossLines(filter: AxisFilter, line: i32): void {
  const position = line % filter.length;
  const block = at(filter.source, (line - position) * filter.inner);
  for (let tap = 0; tap <= filter.radius; tap++) {
    const before = at(block, reflect(position - tap, filter.length) * filter.inner);
    const after = at(block, reflect(position + tap, filter.length) * filter.inner);
    const weight = floatAt(filter.taps, tap) * (tap === 0 ? 0.5 : 1);
    addPair(at(filter.target, line * filter.inner), tap === 0, before, after, weight, filter.inner);
  }
}

/** A line is a contiguous run of the target: `length` floats when `inner` is 1, otherwise `inner` floats. */
export function filterAxis(task: i32, thread: i32, filter: AxisFilter): void {
  const padded = at(filter.scratch, thread * filter.scratchLength + filter.radius);
  for (
    let line = task * filter.linesPerTask, end = min(filter.lineCount, line + filter.linesPerTask);
    line < end;
    line++
  ) {
    if (filter.inner === 1) filterContiguousLine(filter, line, padded);
    else filterAcrossLines(filter, line);
  }
}
