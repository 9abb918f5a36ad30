// The part of dcmjs that the writers use. It ships no types.
declare module "dcmjs" {
  export const data: {
    DicomMetaDictionary: { denaturalizeDataset(dataset: object): object };
    DicomDict: new (meta: object) => { dict: object; write(): ArrayBuffer };
  };
}
