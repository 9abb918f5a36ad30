// The part of dcmjs that the writers use. It ships no types.
declare module "dcmjs" {
  export const data: {
    DicomMetaDictionary: { denaturalizeDataset(dataset: object): object };
    DicomMessage: { write(elements: object, stream: object, transferSyntax: string): void };
    WriteBufferStream: new (size: number, isLittleEndian: boolean) => { getBuffer(): ArrayBuffer };
  };
}
