// The fused slices, which NiiVue draws. The page keeps the view, and draws its marks on top.
import { Niivue, NVImage, SLICE_TYPE } from "@niivue/niivue";
import type { Vec3, Volume } from "../../core/grid.ts";
import { encodeNifti } from "../../formats/nifti.ts";

export interface Layer {
  volume: Volume;
  colours: "grey" | "hot";
  range: [number, number];
}

export interface SliceView {
  crosshairMm: Vec3;
  centreMm: Vec3;
  /** What one pane spans. */
  widthMm: number;
  heightMm: number;
  overlayOpacity: number;
}

/** As in the report and the colour bar: black through red and yellow to white. */
const HOT = {
  R: [0, 255, 255, 255],
  G: [0, 0, 255, 255],
  B: [0, 0, 0, 255],
  I: [0, 85, 170, 255],
  A: [0, 255, 255, 255],
};

const toRas = ([x, y, z]: Vec3): [number, number, number] => [-x, -y, z];

/**
 * NiiVue fits each tile to the image, which wastes most of a pane on zooming. Two overrides make a tile fill its
 * pane and show the page's view. The overrides rely on NiiVue's internals, so its version is pinned and a browser test checks them.
 */
export class Slices extends Niivue {
  #view?: SliceView;
  #lowerLook?: string;
  #volumes: Volume[] = [];

  static async open(canvas: HTMLCanvasElement): Promise<Slices> {
    const slices = new Slices({
      interactive: false,
      isRadiologicalConvention: true,
      sagittalNoseLeft: true,
      isSliceMM: true,
      isOrientationTextVisible: false,
      crosshairWidth: 0,
      loadingText: "",
      logLevel: "error",
    });
    slices.addColormap("unspill", HOT);
    await slices.attachToCanvas(canvas, false);
    slices.setCustomLayout([
      { sliceType: SLICE_TYPE.AXIAL, position: [0, 0, 0.5, 0.5] },
      { sliceType: SLICE_TYPE.CORONAL, position: [0.5, 0, 0.5, 0.5] },
      { sliceType: SLICE_TYPE.SAGITTAL, position: [0, 0.5, 0.5, 0.5] },
    ]);
    return slices;
  }

  override calculateWidthHeight(_type: number, _scale: number[], width: number, height: number): [number, number] {
    return [width, height];
  }

  override screenFieldOfViewExtendedMM(plane: number = 0): ReturnType<Niivue["screenFieldOfViewExtendedMM"]> {
    const whole = super.screenFieldOfViewExtendedMM(plane);
    if (!this.#view) return whole;
    const { centreMm, widthMm, heightMm } = this.#view;
    const centre = this.swizzleVec3MM(toRas(centreMm), plane);
    for (const [axis, spanMm] of [widthMm, heightMm].entries()) {
      [whole.mnMM[axis], whole.mxMM[axis]] = [centre[axis] - spanMm / 2, centre[axis] + spanMm / 2];
      whole.fovMM[axis] = spanMm;
    }
    return whole;
  }

  /** NiiVue filters each new image twice for 3D shading, which no slice uses. On one pixel a slice that costs nothing. */
  override rgbaTex(
    texture: WebGLTexture | null,
    unit: number,
    dims: number[],
    isCleared?: boolean,
  ): WebGLTexture | null {
    const isGradient = unit === this.gl.TEXTURE6 || unit === this.gl.TEXTURE8;
    return super.rgbaTex(texture, unit, isGradient ? [dims[0], 1, 1, dims[3]] : dims, isCleared);
  }

  /** The lower layer's texture is kept while only the upper one changes. */
  override refreshLayers(image: NVImage, layer: number): void {
    const look = [image.id, image.cal_min, image.cal_max, this.volumes.length].join();
    if (layer > 0 || look !== this.#lowerLook) super.refreshLayers(image, layer);
    if (layer === 0) this.#lowerLook = look;
  }

  /** The first layer lies beneath the second, and a volume keeps its first colours. Await each call before the next. */
  async setLayers(layers: Layer[]): Promise<void> {
    const images: NVImage[] = [];
    for (const { volume, colours, range } of layers) {
      const colormap = colours === "hot" ? "unspill" : "gray";
      const image =
        this.volumes[this.#volumes.indexOf(volume)] ??
        (await NVImage.loadFromUrl({ url: encodeNifti(volume).buffer, name: "layer.nii", colormap }));
      [image.cal_min, image.cal_max] = range;
      images.push(image);
    }
    this.#volumes = layers.map(({ volume }) => volume);
    [this.volumes, this.back, this.overlays] = [images, images[0], images.slice(1)];
    this.updateGLVolume();
  }

  show(view: SliceView): void {
    this.#view = view;
    this.overlayAlphaShader = view.overlayOpacity;
    this.scene.crosshairPos = this.mm2frac(toRas(view.crosshairMm), 0, true);
    this.drawScene();
  }

  close(): void {
    this.cleanup();
    this.gl.getExtension("WEBGL_lose_context")?.loseContext();
  }
}
