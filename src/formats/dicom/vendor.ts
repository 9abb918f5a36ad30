import type { Attributes } from "./attributes.ts";

export type Vendor = "ge" | "siemens" | "mediso" | "philips" | "unspill" | "other";

export function vendorOf(header: Attributes): Vendor {
  const maker = header
    .text("Manufacturer")
    ?.toLowerCase()
    .match(/^(ge(?=\b|ms)|siemens|mediso|philips|unspill)/)?.[0];
  return (maker as Vendor | undefined) ?? "other";
}
