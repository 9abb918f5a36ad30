"""Writes src/core/cross-section-data.ts from xraylib. Run `npm run format` afterwards."""

import json
from pathlib import Path

import xraylib

HC_KEV_ANGSTROM = 12.39842
# Name in xraylib's NIST list, or a formula with its density; and the element whose K X-rays are followed.
MATERIALS = {
    "air": ("Air, Dry (near sea level)", None),
    "lung": ("Lung (ICRP)", None),
    "softTissue": ("Tissue, Soft (ICRU four-component)", None),
    "bone": ("Bone, Cortical (ICRP)", None),
    "water": ("Water, Liquid", None),
    "lead": ("Pb", 82),
    "sodiumIodide": ("Sodium Iodide", 53),
    "glass": ("Glass, Pyrex", None),
}


def geometric(first, last, count):
    return [round(first * (last / first) ** (index / (count - 1)), 3) for index in range(count)]


def rounded(values):
    return [float(f"{value:.5g}") for value in values]


def composition(name):
    if name == "Pb":
        return {82: 1}, xraylib.ElementDensity(82)
    compound = xraylib.GetCompoundDataNISTByName(name)
    return dict(zip(compound["Elements"], compound["massFractions"])), compound["density"]


def k_x_rays(element, mass_fraction):
    energy = 2 * xraylib.EdgeEnergy(element, xraylib.K_SHELL)
    alpha, beta = (xraylib.CS_FluorLine(element, line, energy) for line in (xraylib.KA_LINE, xraylib.KB_LINE))
    return {
        "edgeKeV": xraylib.EdgeEnergy(element, xraylib.K_SHELL),
        "perAbsorption": round((alpha + beta) / xraylib.CS_Photo(element, energy) * mass_fraction(energy), 4),
        "alphaKeV": round(xraylib.LineEnergy(element, xraylib.KA_LINE), 2),
        "betaKeV": round(xraylib.LineEnergy(element, xraylib.KB_LINE), 2),
        "alphaShare": round(alpha / (alpha + beta), 4),
    }


def material(name, fluorescent, transfers):
    fractions, density = composition(name)
    energies = geometric(20, 799, 28)
    mixed = lambda value: sum(fraction * value(element) for element, fraction in fractions.items())
    per_atom = lambda value: mixed(lambda element: value(element) / xraylib.AtomicWeight(element))
    result = {}
    if fluorescent:
        edge = xraylib.EdgeEnergy(fluorescent, xraylib.K_SHELL)
        energies = sorted(energies + [round(edge - 0.02, 3), round(edge + 0.02, 3)])
        share = lambda e: fractions[fluorescent] * xraylib.CS_Photo(fluorescent, e) / mixed(lambda z: xraylib.CS_Photo(z, e))
        result["kXRays"] = k_x_rays(fluorescent, share)
    result["energiesKeV"] = energies
    for key, section in {"photoelectric": xraylib.CS_Photo, "compton": xraylib.CS_Compt, "coherent": xraylib.CS_Rayl}.items():
        result[f"{key}PerCm"] = rounded(density * mixed(lambda z: section(z, energy)) for energy in energies)
    result["incoherentFunction"] = rounded(per_atom(lambda z: xraylib.SF_Compt(z, q / HC_KEV_ANGSTROM)) for q in transfers)
    result["formFactorSquared"] = rounded(per_atom(lambda z: xraylib.FF_Rayl(z, q / HC_KEV_ANGSTROM) ** 2) for q in transfers)
    return result


transfers = geometric(0.2, 800, 44)
tables = {key: material(name, fluorescent, transfers) for key, (name, fluorescent) in MATERIALS.items()}
Path(__file__).parent.parent.joinpath("src/core/cross-section-data.ts").write_text(
    f"""// Written by scripts/make-cross-sections.py from xraylib {xraylib.__version__} (BSD licence). Do not edit.

export interface MaterialData {{
  kXRays?: {{ edgeKeV: number; perAbsorption: number; alphaKeV: number; betaKeV: number; alphaShare: number }};
  energiesKeV: number[];
  photoelectricPerCm: number[];
  comptonPerCm: number[];
  coherentPerCm: number[];
  /** S and F² at each of TRANSFERS_KEV, per unit mass. */
  incoherentFunction: number[];
  formFactorSquared: number[];
}}

export type MaterialName = {" | ".join(json.dumps(key) for key in MATERIALS)};

/** Momentum transfers, as E·sin(θ/2). */
export const TRANSFERS_KEV: number[] = {json.dumps(transfers)};

export const MATERIAL_DATA: Record<MaterialName, MaterialData> = {json.dumps(tables)};
"""
)
