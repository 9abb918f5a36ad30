/** The address of element `index` in an array of four-byte values. */
export function at(array: usize, index: i32): usize {
  return array + <usize>(index << 2);
}

export function floatAt(array: usize, index: i32): f32 {
  return load<f32>(at(array, index));
}

export function intAt(array: usize, index: i32): i32 {
  return load<i32>(at(array, index));
}

export function setFloat(array: usize, index: i32, value: f32): void {
  store<f32>(at(array, index), value);
}

export function setInt(array: usize, index: i32, value: i32): void {
  store<i32>(at(array, index), value);
}

export function addFloat(array: usize, index: i32, value: f32): void {
  setFloat(array, index, floatAt(array, index) + value);
}

/** One of the records that `Workspace.records` laid out. */
export function recordAt<Record>(records: usize, index: i32): Record {
  return changetype<Record>(records + <usize>index * offsetof<Record>());
}

/** Zeroes `count` floats, rounded up to whole vectors. `memory.fill` goes byte by byte on shared memory. */
export function clearFloats(array: usize, count: i32): void {
  for (let to = array, end = at(array, count); to < end; to += 16) v128.store(to, f32x4.splat(0));
}
