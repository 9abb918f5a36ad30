import { InvalidArgumentError, Option } from "commander";

export function parseNumber(text: string): number {
  const value = Number(text);
  if (text.trim() === "" || !Number.isFinite(value))
    throw new InvalidArgumentError("It must be a number, such as 2.5.");
  return value;
}

export function parseWholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text.trim())) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

/** A parser for comma-separated numbers, whose meanings are `form`, such as "X,Y,Z". */
export function parseNumbers(form: string): (text: string) => number[] {
  return (text) => {
    const parts = text.split(",");
    if (parts.length !== form.split(",").length) throw new InvalidArgumentError(`It must have the form ${form}.`);
    return parts.map(parseNumber);
  };
}

export function threadsOption(): Option {
  return new Option("--threads <n>", "threads to use (default: all cores)").argParser(parseWholeNumber);
}

export function seedOption(): Option {
  return new Option("--seed <n>", "seed for the random numbers").argParser(parseWholeNumber).default(1);
}

/** For an option that may be repeated. */
export function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}
