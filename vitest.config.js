import { defineConfig } from "vitest/config";

const project = (name) => ({
  test: { name, include: [`test/${name}/**/*.test.js`], testTimeout: 180_000, hookTimeout: 180_000 },
});

export default defineConfig({ test: { projects: ["unit", "reference", "browser", "installed"].map(project) } });
