export const THEMES = ["auto", "light", "dark"];

const KEY = "sessiond-theme";

export function chosenTheme(): string {
  return localStorage.getItem(KEY) ?? "auto";
}

export function applyTheme(theme: string): void {
  localStorage.setItem(KEY, theme);
  document.documentElement.dataset.theme = theme;
}
