import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeFile, encodeNifti, InputError, memoryFile, readVolume } from "../../dist/index.js";
import { LABELS } from "../support/image-files.js";
import { damagedSample, SAMPLES } from "../support/sample-files.js";

describe("a damaged file", () => {
  const RUNS = 40;
  const MOST_RESIDENT_KB = 2 ** 20;

  /** Undefined where it was refused as bad input. Anything else that is thrown fails the test. */
  async function describeDamaged(files, damage) {
    const info = await describeFile(damagedSample(files, damage)).catch((error) => {
      if (!(error instanceof InputError)) throw error;
    });
    expect(process.resourceUsage().maxRSS).toBeLessThan(MOST_RESIDENT_KB);
    return info;
  }

  test.each(SAMPLES)("of %s that is cut short is refused", async (_, files) => {
    const whole = await describeDamaged(files, (bytes) => bytes);
    expect(whole).toBeDefined();
    const property = fc.asyncProperty(fc.noBias(fc.nat(9999)), async (kept) => {
      const info = await describeDamaged(files, (bytes) => bytes.subarray(0, Math.floor((kept / 1e4) * bytes.length)));
      // Text may lose its last few characters and mean the same.
      expect([undefined, whole]).toContainEqual(info);
    });
    await fc.assert(property, { seed: 1, numRuns: RUNS });
  });

  test.each(SAMPLES)(
    "of %s with altered bytes is read or refused, with no crash or large allocation",
    async (_, files) => {
      const byte = fc.oneof(fc.constantFrom(0, 255, 127, 0x39, 0x2d, 0x65), fc.integer({ min: 0, max: 255 }));
      const edits = fc.array(fc.tuple(fc.noBias(fc.nat(2 ** 20)), byte), { minLength: 1, maxLength: 4 });
      const property = fc.asyncProperty(edits, async (changes) => {
        await describeDamaged(files, (bytes) => {
          for (const [place, value] of changes) bytes[place % bytes.length] = value;
          return bytes;
        });
      });
      await fc.assert(property, { seed: 1, numRuns: RUNS, endOnFailure: true });
    },
  );

  test("whose data start between two bytes is refused", async () => {
    const bytes = encodeNifti(LABELS);
    new Float32Array(bytes.buffer, 108, 1)[0] += 0.5;
    await expect(readVolume(memoryFile({ "a.nii": bytes }, "a.nii"))).rejects.toThrow(/data offset/);
  });

  test("whose header claims more than the file could hold is refused before it is read", async () => {
    for (const [side, message] of [
      [1000, /ends early/],
      [30_000, /claims 30000 × 30000 × 30000 voxels/],
    ]) {
      const bytes = encodeNifti(LABELS);
      new Int16Array(bytes.buffer, 42, 3).fill(side);
      await expect(readVolume(memoryFile({ "a.nii.gz": gzipSync(bytes) }, "a.nii.gz"))).rejects.toThrow(message);
    }
  });
});
