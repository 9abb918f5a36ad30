import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { centredGrid, vec3, voxelCentreMm } from "../../core/grid.ts";
import { sampleLinear } from "../../core/resample.ts";
import { SECONDS_PER_MINUTE } from "../../core/units.ts";
import type { PetView } from "../engine/pet.ts";
import type { PetFrames } from "../engine/pet-pictures.ts";
import { petFrames, petView, review } from "../state/results.ts";
import { analysis, change, screen, setOption } from "../state/study.ts";
import { COLOURS, type OutlineLayer } from "../viewer/outlines.ts";
import type { Tool } from "../viewer/Pane.tsx";
import { ColourBar, Readout } from "../viewer/Readout.tsx";
import type { Layer } from "../viewer/slices.ts";
import { TurningView } from "../viewer/TurningView.tsx";
import type { Scene } from "../viewer/turning.ts";
import { Viewer } from "../viewer/Viewer.tsx";
import { centreMm, goTo, zoom } from "../viewer/view.ts";
import { Slider, Switch, useKeys } from "./controls.tsx";
import { PetResults } from "./PetResults.tsx";
import { pickTool, RegionPicker, regionOutlines } from "./RegionPicker.tsx";
import { Waiting } from "./Waiting.tsx";

const SCENE = { sizeMm: [180, 210, 190], voxelMm: 1.5 };
const FIRST_ZOOM = 1.25;
const HINTS = {
  Navigate: "Move the crosshair (N)",
  "Lower bound": "Click the level below which the carotids are not used (B)",
  "Pick regions": "Choose the carotids yourself among LMA's regions (R)",
};

function vesselScene({ bolus, carotids, veins, headCentreMm }: PetView): Scene {
  const { sizeMm, voxelMm } = SCENE;
  const grid = centredGrid(
    vec3((axis) => Math.round(sizeMm[axis] / voxelMm)),
    [voxelMm, voxelMm, voxelMm],
    headCentreMm,
  );
  const bodies = [
    { fractions: sampleLinear(carotids, grid).data, colour: COLOURS.carotid },
    { fractions: sampleLinear(veins, grid).data, colour: COLOURS.vein },
  ];
  return { image: sampleLinear(bolus.volume, grid), bodies };
}

function frameTime({ frameStartSeconds, frameDurationSeconds }: PetFrames, frame: number): string {
  const ends = [frameStartSeconds[frame], frameStartSeconds[frame] + frameDurationSeconds[frame]];
  const [unit, seconds] = ends[1] > 3 * SECONDS_PER_MINUTE ? ["min", SECONDS_PER_MINUTE] : ["s", 1];
  return `${ends.map((end) => +(end / seconds).toFixed(1)).join(" to ")} ${unit}`;
}

function setLowerBound(text: string): void {
  setOption("lower-bound", text);
  review();
}

function Overrides(): VNode | null {
  const { options, pickedRegions } = analysis.value;
  const unpick = (): void => {
    change({ pickedRegions: undefined });
    review();
  };
  if (!options["lower-bound"] && !pickedRegions) return null;
  return (
    <p class="buttons">
      {options["lower-bound"] && (
        <button type="button" onClick={() => setLowerBound("")}>
          Clear z ≥ {options["lower-bound"]} mm
        </button>
      )}
      {pickedRegions && (
        <button type="button" onClick={unpick}>
          Clear the picked regions
        </button>
      )}
    </p>
  );
}

function Station({ scan }: { scan: PetFrames }): VNode {
  const [view, last] = [petView.latest.value, scan.frames.length - 1];
  const frame = useSignal(last);
  const gain = useSignal(0);
  const shown = useSignal("First pass");
  const toolName = useSignal<keyof typeof HINTS>("Navigate");
  const isPicking = toolName.value === "Pick regions";
  const names = ["Frames", ...(view ? [view.bolus.title, view.map.title] : [])];
  const picture = [view?.bolus, view?.map].find((other) => other?.title === shown.value) ?? scan.frames[frame.value];
  const [isMap, isFrame] = [picture === view?.map, picture === scan.frames[frame.value]];
  const layers = useMemo(
    (): Layer[] => [
      { volume: picture.volume, colours: isMap ? "hot" : "grey", range: [0, picture.highest * 2 ** gain.value] },
    ],
    [picture, gain.value],
  );
  const outlines = useMemo((): OutlineLayer[] => {
    if (isPicking) return regionOutlines.value;
    if (!view || isMap) return [];
    return [
      { volume: view.veins, colourOf: () => COLOURS.vein },
      { volume: view.carotids, colourOf: () => COLOURS.carotid },
    ];
  }, [view, isMap, isPicking, regionOutlines.value]);
  const scene = useMemo(() => view && vesselScene(view), [view]);
  useEffect(() => {
    if (!view) return;
    const { data } = view.carotids;
    const voxels = [];
    for (let voxel = data.indexOf(1); voxel >= 0; voxel = data.indexOf(1, voxel + 1)) voxels.push(voxel);
    zoom.value = 1;
    goTo(voxelCentreMm(view.carotids, voxels[Math.floor(voxels.length / 2)]));
    [zoom.value, centreMm.value] = [FIRST_ZOOM, [view.headCentreMm[0], view.headCentreMm[1], centreMm.value[2]]];
  }, [view !== undefined]);

  const showFrame = (next: number): void => {
    [frame.value, shown.value] = [Math.min(last, Math.max(0, next)), "Frames"];
  };
  useKeys(
    {
      n: () => (toolName.value = "Navigate"),
      r: () => (toolName.value = "Pick regions"),
      b: () => (toolName.value = "Lower bound"),
      ",": () => showFrame(frame.value - 1),
      ".": () => showFrame(frame.value + 1),
    },
    screen.value === "review",
  );
  const bound = analysis.value.options["lower-bound"];
  const boundTool: Tool = {
    apply([pointMm]) {
      toolName.value = "Navigate";
      setLowerBound(String(pointMm[2]));
    },
  };

  return (
    <>
      <div class="toolbar">
        <Switch value={toolName} names={["Navigate", "Lower bound", "Pick regions"]} hints={HINTS} />
        <span class="spacer" />
        <Switch value={shown} names={names} current={names.includes(shown.value) ? shown.value : "Frames"} />
        <Slider
          label="Frame"
          value={frame}
          max={last}
          shown={isFrame ? frameTime(scan, frame.value) : "–"}
          onSlide={showFrame}
        />
      </div>
      <Viewer
        grid={scan.field}
        layers={layers}
        outlines={outlines}
        tool={toolName.value === "Lower bound" ? boundTool : isPicking ? pickTool : undefined}
        levelMm={bound ? Number(bound) : undefined}
      >
        {view && scene && (
          <>
            <TurningView scene={scene} highest={0.7 * view.bolus.highest} />
            <span class="mark top-left">
              3D <i class="swatch carotid" /> carotids <i class="swatch vein" /> veins
            </span>
          </>
        )}
      </Viewer>
      <Readout>
        <ColourBar title={picture.title} unit={picture.unit} layer={layers[0]} gain={gain} />
      </Readout>
      <PetResults scan={scan} frame={isFrame ? frame.value : undefined}>
        {isPicking && <RegionPicker onDone={() => (toolName.value = "Navigate")} />}
        <Overrides />
      </PetResults>
    </>
  );
}

export function PetReview(): VNode {
  const scan = petFrames.current.value;
  return scan ? <Station scan={scan} /> : <Waiting what="image" />;
}
