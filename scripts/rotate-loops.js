// V8 takes nothing out of a loop whose test comes first, so it would work out each constant and weight on every pass.
import { ForStatement, Node } from "assemblyscript";

/** `for (start; test; step) body` becomes `{ start; if (test) do body while (step, test); }`. */
function rotated({ initializer, condition, incrementor, body, range }) {
  const again = incrementor ? Node.createCommaExpression([incrementor, condition], range) : condition;
  const loop = Node.createIfStatement(condition, Node.createDoStatement(body, again, range), null, range);
  return Node.createBlockStatement(initializer ? [initializer, loop] : [loop], range);
}

function rotateWithin(parent) {
  for (const [key, child] of Object.entries(parent)) {
    if (child instanceof Node || Array.isArray(child)) rotateWithin(child);
    if (child instanceof ForStatement && child.condition) parent[key] = rotated(child);
  }
}

/** An AssemblyScript transform. */
export class RotateLoops {
  afterParse(parser) {
    rotateWithin(parser.sources.filter((source) => source.normalizedPath.startsWith("src/kernels/")));
  }
}
