import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface PictureProps {
  pixels: ImageData;
  label: string;
  /** Fills the pane, for a picture whose axes have different units. */
  isStretched?: boolean;
  /** In the picture's own pixels. */
  onPick?(column: number, row: number): void;
}

export function Picture({ pixels, label, isStretched, onPick }: PictureProps): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => canvas.current?.getContext("2d")?.putImageData(pixels, 0, 0), [pixels]);
  const onClick = ({ offsetX, offsetY }: MouseEvent): void => {
    const { clientWidth, clientHeight } = canvas.current as HTMLCanvasElement;
    const scale = Math.max(pixels.width / clientWidth, pixels.height / clientHeight);
    onPick?.(
      pixels.width / 2 + (offsetX - clientWidth / 2) * scale,
      pixels.height / 2 + (offsetY - clientHeight / 2) * scale,
    );
  };
  return (
    <canvas
      class={isStretched ? "picture stretched" : "picture"}
      ref={canvas}
      aria-label={label}
      width={pixels.width}
      height={pixels.height}
      onClick={onClick}
    />
  );
}
