// Numbers as the terminal shows them. What is unknown is an empty text.
import {Maybe, Tensor} from "./data";

function threeDigits(value: number): string {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function scaled(value: number, base: number, units: string[]): [number, string] {
  let power = 0;
  for (; Math.abs(value) >= 999.5 && power + 1 < units.length; power++) value /= base;
  return [value, units[power]];
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];

export function duration(ns: Maybe<number>): string {
  if (ns === null) return "";
  const [value, unit] = scaled(ns, 1000, TIME_UNITS);
  return `${unit === "ns" ? value.toFixed(0) : threeDigits(value)} ${unit}`;
}

// With as many digits as tell it from its neighbours on an axis.
export function instant(ns: number, step: number, largest: number = ns): string {
  const [value, unit] = scaled(largest, 1000, TIME_UNITS);
  const size = largest === 0 ? 1 : largest / value;
  const decimals = Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9));
  return `${(ns / size).toFixed(Math.min(decimals, 9))} ${unit}`;
}

export function growth(ns: number): string {
  return (ns < 0 ? "−" : "+") + duration(Math.abs(ns));
}

export function quantity(amount: Maybe<number>, unit: string = ""): string {
  if (amount === null) return "";
  if (unit === "ns") return duration(amount);
  const [value, prefix] = unit === "bytes" ?
    scaled(amount, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]) :
    scaled(amount, 1000, ["", "k", "M", "G", "T"].map((one) => one + unit));
  return `${Number(value.toPrecision(3))} ${prefix}`.trim();
}

export function rate(amount: Maybe<number>, unit: number = 1): string {
  if (amount === null || amount <= 0) return "";
  const value = amount / unit;
  return value < 0.005 ? "<0.01" : value.toFixed(value >= 99.95 ? 0 : value >= 0.995 ? 1 : 2);
}

export function percent(part: number, whole: number): string {
  if (whole <= 0) return "";
  return part > 0 && part / whole < 0.0005 ? "<0.1%" : `${((100 * part) / whole).toFixed(1)}%`;
}

export function change(ratio: Maybe<number>): string {
  if (ratio === null) return "";
  if (ratio >= 10) return `${ratio.toFixed(ratio < 100 ? 1 : 0)}×`;
  return `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(1)}%`;
}

export function interval(ratios: Maybe<[number, number]>): string {
  return ratios ? ratios.map(change).join(" to ") : "";
}

export function shape(tensor: Tensor|undefined): string {
  return tensor?.shape?.map((extent) => extent ?? "?").join("×") ?? "";
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}
