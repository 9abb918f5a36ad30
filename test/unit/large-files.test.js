import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { Inputs } from "../../dist/cli/node.js";
import { gzipImage } from "../../dist/cli/zlib.js";
import { openNifti } from "../../dist/formats/nifti.js";
import { bytesOf } from "../../dist/formats/voxels.js";
import { centredGrid, encodeNifti, memoryFile, openDynamicPet } from "../../dist/index.js";
import { scratchFolder } from "../support/cli.js";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe("a .nii.gz larger than what is unpacked ahead", () => {
  const folder = scratchFolder();
  const grid = centredGrid([101, 103, 99], [1, 1, 1]);
  const data = new Int32Array(20 * 101 * 103 * 99);
  for (let index = 0; index < data.length; index++) data[index] = index;
  const packed = gzipSync(encodeNifti({ ...grid, data }), { level: 0 });
  const written = (name, bytes) => {
    writeFileSync(join(folder, name), bytes);
    return join(folder, name);
  };
  const path = written("whole.nii.gz", packed);
  const checksumOfFrames = async (from, pausesMs = []) => {
    const hash = createHash("sha256");
    for await (const frame of (await openNifti(await new Inputs().open(from, "image"))).frames()) {
      hash.update(bytesOf(frame));
      await setTimeout(pausesMs.shift() ?? 0);
    }
    return hash.digest("hex");
  };

  test("reads the same whether the unpacking or the reader has to wait", async () => {
    expect(await checksumOfFrames(path)).toBe(sha256(bytesOf(data)));
    expect(await checksumOfFrames(path, [500, 50, 50])).toBe(sha256(bytesOf(data)));
  });

  test("is refused when it is cut short, or when one byte is wrong", async () => {
    await expect(checksumOfFrames(written("short.nii.gz", packed.subarray(0, 5e6)))).rejects.toThrow(/cut short/);
    await expect(checksumOfFrames(written("wrong.nii.gz", packed.with(1e4, ~packed[1e4])))).rejects.toThrow(/damaged/);
  });

  test("has its own checksum, though another thread takes it", async () => {
    const inputs = new Inputs();
    await inputs.open(path, "image");
    inputs.anticipateChecksums();
    expect(await inputs.checksums()).toEqual([{ role: "image", sha256: sha256(readFileSync(path)) }]);
  });
});

test.each([
  ["a.nii", Float32Array, 1],
  ["a.nii", Int16Array, 3],
  ["a.nii.gz", Float32Array, 1],
  ["a.nii.gz", Int16Array, 1],
  ["a.nii.gz", Int16Array, 3],
])("hints change no frame that is needed from %s of %o with slope %i", async (name, Type, slope) => {
  const image = encodeNifti({ ...centredGrid([5, 1, 1], [1, 1, 1]), data: Type.from(Array(20).keys()) }, "", slope);
  const sidecar = { FrameTimesStart: [0, 20, 10, 30], FrameDuration: [10, 10, 10, 10], Units: "kBq/mL" };
  const files = { [name]: name.endsWith(".gz") ? gzipSync(image) : image, "a.json": JSON.stringify(sidecar) };
  const scan = await openDynamicPet(memoryFile(files, name));
  const frames = [];
  for await (const frame of scan.frames({ firstNeeded: 2, spare: () => new Float32Array(5).fill(-1) }))
    frames.push([...frame]);
  expect(frames.slice(2)).toEqual([5, 15].map((first) => [0, 1, 2, 3, 4].map((i) => 1000 * slope * (first + i))));
});

test("a mask is packed, noise is only wrapped, and both unpack to themselves", async () => {
  const noise = new Uint8Array(new Uint32Array(1e5).map((_, index) => Math.imul(index, 2654435761)).buffer);
  for (const [bytes, mostShare] of [
    [new Uint8Array(4e5).fill(1, 1000, 2000), 0.01],
    [noise, 1.01],
  ]) {
    const packed = await gzipImage(bytes);
    expect(packed.length).toBeLessThan(mostShare * bytes.length);
    expect(sha256(gunzipSync(packed))).toBe(sha256(bytes));
  }
});
