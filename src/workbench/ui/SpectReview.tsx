import { useSignal } from "@preact/signals";
import { maxIndex } from "d3-array";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { voxelCentreMm } from "../../core/grid.ts";
import { summariseVoxels } from "../../formats/voxels.ts";
import type { SpectView } from "../engine/spect.ts";
import { drawing, redo, selectedLabel, spectView, undo } from "../state/results.ts";
import { analysis, screen, undone } from "../state/study.ts";
import { COLOURS, type OutlineLayer } from "../viewer/outlines.ts";
import { Cine, Sinogram } from "../viewer/Projections.tsx";
import { ColourBar, Readout } from "../viewer/Readout.tsx";
import type { Layer } from "../viewer/slices.ts";
import { TurningView } from "../viewer/TurningView.tsx";
import { Viewer } from "../viewer/Viewer.tsx";
import { goTo } from "../viewer/view.ts";
import { Choice, Slider, Switch, useKeys } from "./controls.tsx";
import { Lesions } from "./Lesions.tsx";
import {
  brushMm,
  NEW_LABEL,
  select,
  selected,
  sphereMm,
  TOOL_HINTS,
  type ToolName,
  tool,
  toolName,
} from "./spect-tools.ts";
import { Waiting } from "./Waiting.tsx";

const CT_WINDOWS_HU: Record<string, [number, number]> = {
  "soft tissue": [-160, 240],
  lung: [-1350, 150],
  bone: [-450, 1050],
};
const MU_RANGE_PER_CM: [number, number] = [0, 0.35];
const FUSION_PERCENT = 60;
const TOOL_NAMES = Object.keys(TOOL_HINTS) as ToolName[];

function Tools(): VNode {
  const step = (by: number): void => {
    const lesions = drawing.latest.value?.labels.filter(({ isLesion }) => isLesion) ?? [];
    const next = lesions.at((lesions.findIndex(({ label }) => label === selected.value?.label) + by) % lesions.length);
    if (next) select(next);
  };
  const toolKeys = TOOL_NAMES.map((name) => [name[0].toLowerCase(), () => (toolName.value = name)]);
  useKeys(
    {
      ...Object.fromEntries(toolKeys),
      "ctrl+z": undo,
      "ctrl+shift+z": redo,
      "ctrl+y": redo,
      ",": () => step(-1),
      ".": () => step(1),
    },
    screen.value === "review",
  );
  const isBrush = tool.value.isBrush;
  return (
    <>
      <Switch value={toolName} names={TOOL_NAMES} hints={TOOL_HINTS} />
      <button type="button" title="Ctrl+Z" disabled={analysis.value.edits.length === 0} onClick={undo}>
        Undo
      </button>
      <button type="button" title="Ctrl+Shift+Z" disabled={undone.value.length === 0} onClick={redo}>
        Redo
      </button>
      {toolName.value === "Sphere" && (
        <Slider label="Diameter" value={sphereMm} min={4} max={80} step={0.5} shown={`${sphereMm.value} mm`} />
      )}
      {isBrush && <Slider label="Brush" value={brushMm} min={2} max={40} shown={`${brushMm.value} mm`} />}
      {toolName.value === "Paint" && (
        <button type="button" aria-pressed={!selected.value} onClick={() => (selectedLabel.value = NEW_LABEL)}>
          New lesion
        </button>
      )}
    </>
  );
}

function Station({ view }: { view: SpectView }): VNode {
  const { activity, anatomy, image, unit, settings, beds } = view;
  const gain = useSignal(0);
  const opacity = useSignal(FUSION_PERCENT);
  const ctWindow = useSignal("soft tissue");
  const corner = useSignal<"MIP" | "Projections" | "Sinogram">("MIP");
  useKeys({ f: () => (opacity.value = opacity.value > 0 ? 0 : FUSION_PERCENT) }, screen.value === "review");
  const isCt = settings.attenuation === "ct";
  const highest =
    useMemo(() => 0.7 * (Math.max(0, summariseVoxels(image.data).highest) || 1), [image]) * 2 ** gain.value;
  const layers = useMemo((): Layer[] => {
    const over: Layer = { volume: activity, colours: "hot", range: [0, highest] };
    return anatomy
      ? [{ volume: anatomy, colours: "grey", range: isCt ? CT_WINDOWS_HU[ctWindow.value] : MU_RANGE_PER_CM }, over]
      : [over];
  }, [view, highest, ctWindow.value]);
  const [drawn, chosen] = [drawing.latest.value, selected.value?.label];
  const outlines = useMemo((): OutlineLayer[] => {
    const colours = new Map(
      drawn?.labels.map(({ label, isLesion }) => [
        label,
        COLOURS[label === chosen ? "selected" : isLesion ? "lesion" : "tissue"],
      ]),
    );
    return drawn ? [{ volume: drawn.labelMap.volume, colourOf: (label) => colours.get(label) ?? COLOURS.tissue }] : [];
  }, [drawn, chosen]);
  const scene = useMemo(() => ({ image: view.turning, bodies: [] }), [view]);
  useEffect(() => {
    if (drawn) goTo(selected.value?.centreMm ?? voxelCentreMm(image, maxIndex(image.data)));
  }, [view, drawn !== undefined]);

  return (
    <>
      <div class="toolbar">
        <Tools />
        <span class="spacer" />
        {anatomy && <Slider label="Fusion" value={opacity} max={100} step={5} shown={`${opacity.value}%`} />}
      </div>
      <Viewer
        grid={activity}
        layers={layers}
        overlayOpacity={opacity.value / 100}
        outlines={outlines}
        tool={tool.value}
      >
        <Switch value={corner} names={["MIP", "Projections", "Sinogram"]} />
        {corner.value === "MIP" && <TurningView scene={scene} highest={highest} />}
        {corner.value === "Projections" && <Cine beds={beds} />}
        {corner.value === "Sinogram" && <Sinogram beds={beds} />}
      </Viewer>
      <Readout>
        <ColourBar title="SPECT" unit={unit} layer={layers[layers.length - 1]} volume={image} gain={gain} />
        {anatomy && (
          <ColourBar title={isCt ? "CT" : "µ"} unit={isCt ? "HU" : "/cm"} layer={layers[0]}>
            {isCt && (
              <Choice
                label="CT window"
                isLabelHidden
                value={ctWindow.value}
                choices={Object.keys(CT_WINDOWS_HU).map((name) => [name, name] as const)}
                onCommit={(name) => (ctWindow.value = name)}
              />
            )}
          </ColourBar>
        )}
      </Readout>
      <Lesions view={view} />
    </>
  );
}

export function SpectReview(): VNode {
  const view = spectView.current.value;
  return view ? <Station view={view} /> : <Waiting what="reconstruction" />;
}
