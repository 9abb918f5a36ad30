/** `work` on each item, in order, with `count` under way at once. A read in a browser is mostly waiting. */
export async function* readAhead<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  work: (item: Item) => Promise<Result>,
  count: number = 16,
): AsyncGenerator<Result> {
  const started: Promise<Result>[] = [];
  for await (const item of items) {
    const result = work(item);
    // A failure is raised in its turn.
    result.catch(() => {});
    if (started.push(result) >= count) yield started.shift() as Promise<Result>;
  }
  yield* started;
}
