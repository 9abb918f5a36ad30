// The blood, the glucose and the label map that belong to one scan of a BIDS dataset.
import { group } from "d3-array";
import { InputError } from "../core/errors.ts";
import { appliesTo, type BidsName, entityCount, parseBidsName, withInherited } from "../formats/bids-names.ts";
import { type GlucoseLookUp, readGlucoseTable } from "../formats/glucose-table.ts";
import { type FileTree, findInherited, nameOf } from "./file-tree.ts";

export interface BidsScan extends BidsName {
  name: string;
  /** Below the dataset, such as "sub-01/ses-baseline/pet". */
  folder: string;
}

interface Found<Value> {
  value?: Value;
  warnings: string[];
}

/** Entities that tell one injection from another. The rest only describe a file. */
const SCAN_ENTITIES = ["sub", "ses", "task", "trc", "rec", "run"];
/** A map with no space, or with one of these, lies where the scan does. */
const PET_SPACES = /^(pet|petref|scanner|orig)$/i;

export const isImage = ({ extension }: BidsName): boolean => extension === ".nii" || extension === ".nii.gz";

export async function listBids(tree: FileTree, root: string, folder: string, suffix: string): Promise<BidsScan[]> {
  return ((await tree.list(`${root}/${folder}`)) ?? []).flatMap((name) => {
    const parsed = parseBidsName(name);
    return parsed?.suffix === suffix ? [{ ...parsed, name, folder }] : [];
  });
}

/** Those that share the most entities with the scan. */
function closest(candidates: BidsScan[], closeness: (candidate: BidsScan) => number): BidsScan[] {
  const best = Math.max(...candidates.map(closeness));
  return candidates.filter((candidate) => closeness(candidate) === best);
}

/** Every recording beside the scan whose name fits it. Reconstructions share their blood; tracers cannot. */
export async function findBlood(tree: FileTree, root: string, scan: BidsScan): Promise<Found<string[]>> {
  const tables = (await listBids(tree, root, scan.folder, "blood")).filter(({ extension }) => extension === ".tsv");
  const scans = (await listBids(tree, root, scan.folder, "pet")).filter(isImage);
  const scansOf = (table: BidsScan): BidsScan[] => scans.filter((other) => appliesTo(table, other, ["recording"]));
  const fitting = tables.filter((table) => appliesTo(table, scan, ["recording"]));
  const own = [...group(fitting, ({ entities }) => entities.recording).values()].flatMap((recordings) =>
    closest(recordings, entityCount),
  );
  const warnings = tables
    .filter((table) => scansOf(table).length === 0)
    .map(({ name }) => `${name} is not used, because its name fits no scan.`);
  for (const table of own) {
    const differ = (key: string): boolean =>
      scansOf(table).some(({ entities }) => entities[key] !== scan.entities[key]);
    if (differ("trc")) throw new InputError(`${table.name} fits scans of several tracers. Put trc- in its name.`);
    if (differ("run") || differ("task")) {
      warnings.push(`${table.name} is used for several runs or tasks, which is right only if they share an injection.`);
    }
  }
  return { value: own.length > 0 ? own.map(({ name }) => `${root}/${scan.folder}/${name}`) : undefined, warnings };
}

/** The scan's `_dseg` in a derivative dataset. Nothing is registered, so a map in another space is never taken. */
export async function findLabelMap(tree: FileTree, root: string, scan: BidsScan): Promise<string> {
  const fits = (map: BidsScan): boolean =>
    isImage(map) && SCAN_ENTITIES.every((key) => [undefined, scan.entities[key]].includes(map.entities[key]));
  const folders = new Set([scan.folder, scan.folder.replace(/pet$/, "anat"), `sub-${scan.entities.sub}/anat`]);
  const maps = [];
  for (const folder of folders) maps.push(...(await listBids(tree, root, folder, "dseg")).filter(fits));
  const aligned = closest(
    maps.filter(({ folder, entities: { space } }) => (space ? PET_SPACES.test(space) : folder === scan.folder)),
    ({ entities }) => SCAN_ENTITIES.filter((key) => key in entities).length,
  );
  if (aligned.length === 1) return `${root}/${aligned[0].folder}/${aligned[0].name}`;
  if (aligned.length > 1) {
    const names = aligned.map(({ name }) => name).join(", ");
    throw new InputError(`Several label maps fit: ${names}. Choose one with a pattern in --labels.`);
  }
  throw new InputError(
    maps.length > 0
      ? `${maps[0].name} is not in the scan's space, by its name. If it is aligned, choose it with a pattern in --labels.`
      : `The folder ${nameOf(root)} has no label map, named *_dseg.nii.gz, in ${scan.folder}.`,
  );
}

/** Looks in scans.tsv, then sessions.tsv, then participants.tsv. Each table is read once. */
export function glucoseFinder(
  tree: FileTree,
  root: string,
): (scan: BidsScan, sessionCount: number) => Promise<Found<number>> {
  const tables = new Map<string, Promise<GlucoseLookUp>>();
  const read = async (path: string, idHeading: string): Promise<GlucoseLookUp> => {
    if (!(await tree.list(path.slice(0, path.lastIndexOf("/"))))?.includes(nameOf(path))) return () => undefined;
    const open = (source: string): ReturnType<FileTree["open"]> => tree.open(source, "glucose");
    const [file, inherited] = [await open(path), await findInherited(tree, path, ".json")];
    return readGlucoseTable(inherited ? withInherited(file, inherited, open) : file, idHeading);
  };
  const lookUp = async (path: string, idHeading: string, id: string): Promise<number | undefined> => {
    const table = tables.get(path) ?? read(`${root}/${path}`, idHeading);
    tables.set(path, table);
    return (await table)(id);
  };
  return async ({ name, folder, entities: { sub, ses } }, sessionCount) => {
    const visit = folder.replace(/\/pet$/, "");
    const own =
      (await lookUp(`${visit}/${visit.replace("/", "_")}_scans.tsv`, "filename", `pet/${name}`)) ??
      (await lookUp(`sub-${sub}/sub-${sub}_sessions.tsv`, "session_id", `ses-${ses}`));
    const value = own ?? (await lookUp("participants.tsv", "participant_id", `sub-${sub}`));
    if (own !== undefined || value === undefined || sessionCount === 1) return { value, warnings: [] };
    return {
      warnings: ["participants.tsv has one glucose for several sessions, so it is not used. Move it to sessions.tsv."],
    };
  };
}
