// Files into and out of the page.
import type { DroppedFiles } from "../engine/blob-files.ts";

async function addEntry(entry: FileSystemEntry, files: [string, File][]): Promise<void> {
  if (entry.name.startsWith(".")) return;
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    files.push([entry.fullPath.slice(1), file]);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // A reader gives a hundred entries at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return;
    await Promise.all(entries.map((child) => addEntry(child, files)));
  }
}

const inOrder = (files: [string, File][]): DroppedFiles =>
  Object.fromEntries(files.sort(([a], [b]) => (a < b ? -1 : 1)));

/** Call it during the drop: the browser withdraws the items afterwards. */
export async function droppedFiles({ items }: DataTransfer): Promise<DroppedFiles> {
  const files: [string, File][] = [];
  const reading = [...items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? addEntry(entry, files) : file && files.push([file.name, file]);
  });
  await Promise.all(reading);
  return inOrder(files);
}

export function chosenFiles(list: FileList): DroppedFiles {
  return inOrder([...list].map((file) => [file.webkitRelativePath || file.name, file]));
}

const DOWNLOAD_START_MS = 60_000;

export function download(name: string, contents: Blob): void {
  const href = URL.createObjectURL(contents);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}
