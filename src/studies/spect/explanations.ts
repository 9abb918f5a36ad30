// Why some results differ from the paper's. Each is shown only beside a difference beyond sampling error.

export const WHY: Record<string, string | undefined> = {};
