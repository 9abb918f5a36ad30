const durations = [...Array(6).fill(10), ...Array(4).fill(30), 60, 60, 150, 150, ...Array(10).fill(300)];

/** 24 frames over an hour. */
export const FRAMES = {
  frameStartSeconds: durations.map((_, frame) => durations.slice(0, frame).reduce((a, b) => a + b, 0)),
  frameDurationSeconds: durations,
};

function fengInput(seconds) {
  const t = Math.max(0, seconds - 10) / 60;
  return (851.1 * t - 42.69) * Math.exp(-4.134 * t) + 21.88 * Math.exp(-0.1191 * t) + 20.81 * Math.exp(-0.0104 * t);
}

const timesSeconds = [
  ...Array.from({ length: 90 }, (_, i) => 2 * i),
  ...Array.from({ length: 58 }, (_, i) => 180 + 60 * i),
];

/** A bolus that arrives at 10 s, in kBq/mL. */
export const PLASMA = { timesSeconds, values: timesSeconds.map((time) => Math.max(0, fengInput(time))) };

export const INPUT = {
  plasma: PLASMA,
  wholeBlood: { timesSeconds, values: PLASMA.values.map((value) => value / 1.1) },
};

export const TRUE_RATES = {
  "1tcm": { k1: 0.3, k2: 0.12 },
  "2tcm": { k1: 0.3, k2: 0.2, k3: 0.06, k4: 0.04 },
  "2tcm-irreversible": { k1: 0.102, k2: 0.13, k3: 0.062 },
};

/** A row of voxels, with one curve in each. */
export function scanOf(curves) {
  return {
    ...FRAMES,
    shape: [curves.length, 1, 1],
    affine: [
      [1, 0, 0, 0],
      [0, 1, 0, 0],
      [0, 0, 1, 0],
    ],
    async *frames() {
      for (const frame of durations.keys()) yield new Float32Array(curves.map((curve) => curve[frame]));
    },
  };
}
