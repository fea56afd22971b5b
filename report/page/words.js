// Numbers and names as the text report shows them.

/** @param {number | null | undefined} ns */
export function duration(ns) {
  if (ns === null || ns === undefined) return "";
  if (ns < 1000) return `${Math.round(ns)} ns`;
  const [unit, scale] = ns < 999_500 ? ["us", 1e3] : ns < 999_500_000 ? ["ms", 1e6] : ["s", 1e9];
  const value = ns / scale;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

/** @param {number | null} share */
export function percent(share) {
  return share === null ? "" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/** @param {Source | null} source */
export function place(source) {
  return source ? `${source.file.split("/").pop()}:${source.line}` : "";
}

/** @param {{ source: Source | null, caller: string | null }} own */
export function placeOrCaller({ source, caller }) {
  return place(source) || (caller ?? "");
}

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/**
 * In pixels, as the drawings' labels are set.
 * @param {string} text
 */
export function textWidth(text) {
  if (!ruler) return 9 * text.length;
  ruler.font = "600 12.5px system-ui, sans-serif";
  return ruler.measureText(text).width;
}

/**
 * As much of a name as fits.
 * @param {string} name
 * @param {number} pixels
 */
export function fitted(name, pixels) {
  if (textWidth(name) <= pixels) return name;
  const characters = [...name].slice(0, Math.ceil(pixels / 4));
  while (characters.length > 0 && textWidth(`${characters.join("")}…`) > pixels) characters.pop();
  return `${characters.join("")}…`;
}
