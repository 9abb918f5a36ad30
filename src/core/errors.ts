/** Input that the user can correct. The command line prints the message alone and exits with status 2. */
export class InputError extends Error {
  override name = "InputError";
}

/** Returns `value`, or refuses it by name. Ranges are wide: they catch wrong units, not unusual studies. */
export function requireInRange(what: string, value: number, lowest: number, highest: number): number {
  if (!(value >= lowest && value <= highest)) {
    throw new InputError(`${what} is ${value}, but must lie between ${lowest} and ${highest}.`);
  }
  return value;
}

export function requireIntegerInRange(what: string, value: number, lowest: number, highest: number): number {
  if (!Number.isInteger(value)) throw new InputError(`${what} is ${value}, but must be a whole number.`);
  return requireInRange(what, value, lowest, highest);
}
