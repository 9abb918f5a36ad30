/** Apart from the methods, so that the command line can list the models without loading them. */
export const KINETIC_MODELS = ["patlak", "logan", "1tcm", "2tcm", "2tcm-irreversible"] as const;

export type KineticModel = (typeof KINETIC_MODELS)[number];
export type GraphicalModel = "patlak" | "logan";
export type CompartmentModel = Exclude<KineticModel, GraphicalModel>;

export function isGraphical(model: KineticModel): model is GraphicalModel {
  return model === "patlak" || model === "logan";
}
