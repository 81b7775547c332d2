// Light or dark: as the system says, until the reader chooses.
import {button} from "./dom";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const listeners: (() => void)[] = [];

function apply(isDark: boolean): void {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  for (const listener of listeners) listener();
}

export function onTheme(listener: () => void): void {
  listeners.push(listener);
}

export function themeSwitch(): HTMLElement {
  apply(systemIsDark.matches);
  systemIsDark.addEventListener("change", () => apply(systemIsDark.matches));
  return button("Light or dark", () => apply(document.documentElement.dataset.theme !== "dark"));
}
