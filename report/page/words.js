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

/**
 * @param {string} name
 * @param {number} most
 */
export function shortened(name, most) {
  const characters = [...name];
  return characters.length <= most ? name : `${characters.slice(0, most - 1).join("")}…`;
}
