// Places boxes in rows, each below all that it depends on, in time that is linear in the graph.

export const BOX = { width: 260, height: 32 };
export const ROW_HEIGHT = 54;
const GAP = 18;
/** A longer link goes straight, behind the boxes. */
const MOST_BENDS = 24;

/** @typedef {{ x: number, width: number, above: Slot[], below: Slot[], item: { x: number } }} Slot */

/** @param {Box[]} boxes */
function assignRows(boxes) {
  const waits = new Map(boxes.map((box) => [box, box.before.length]));
  const sorted = boxes.filter((box) => box.before.length === 0);
  for (const box of sorted) {
    for (const next of box.after) {
      next.row = Math.max(next.row, box.row + 1);
      waits.set(next, (waits.get(next) ?? 0) - 1);
      if (waits.get(next) === 0) sorted.push(next);
    }
  }
}

/**
 * Puts each slot as near to the middle of its neighbours as the others in the row allow.
 * @param {Slot[]} row
 * @param {"above" | "below"} side
 */
function settle(row, side) {
  for (const slot of row.filter((it) => it[side].length > 0)) {
    slot.x = slot[side].reduce((sum, it) => sum + it.x, 0) / slot[side].length;
  }
  row.sort((one, other) => one.x - other.x);
  // Slots that would overlap move as one run, which centres on their wishes.
  /** @type {{ slots: Slot[], offsets: number[], wishes: number }[]} */
  const runs = [];
  let offset = 0;
  for (const slot of row) {
    offset += slot.width / 2;
    let run = { slots: [slot], offsets: [offset], wishes: slot.x - offset };
    offset += slot.width / 2 + GAP;
    for (let last = runs.at(-1); last; last = runs.at(-1)) {
      if (last.wishes / last.slots.length < run.wishes / run.slots.length) break;
      for (const joined of run.slots) last.slots.push(joined);
      for (const joined of run.offsets) last.offsets.push(joined);
      last.wishes += run.wishes;
      run = last;
      runs.pop();
    }
    runs.push(run);
  }
  for (const { slots, offsets, wishes } of runs) {
    slots.forEach((slot, index) => {
      slot.x = offsets[index] + wishes / slots.length;
    });
  }
}

/**
 * Sets each box's row and centre, and each link's bends. Returns the drawing's size.
 * @param {Drawing} drawing
 */
export function layOut({ boxes, links }) {
  assignRows(boxes);
  /** @type {Slot[][]} */
  const rows = [];
  /** @type {(item: { x: number }, row: number, width: number) => Slot} */
  const addSlot = (item, row, width) => {
    const slot = { x: 0, width, above: [], below: [], item };
    rows[row] ??= [];
    rows[row].push(slot);
    return slot;
  };
  const slots = new Map(boxes.map((box) => [box, addSlot(box, box.row, BOX.width)]));
  for (const link of links) {
    const crossed = link.to.row - link.from.row - 1;
    if (crossed > MOST_BENDS) continue;
    link.bends = Array.from({ length: crossed }, () => ({ x: 0 }));
    const between = link.bends.map((bend, index) => addSlot(bend, link.from.row + 1 + index, 0));
    const chain = [slots.get(link.from), ...between, slots.get(link.to)].filter((it) => !!it);
    for (let index = 1; index < chain.length; index++) {
      chain[index].above.push(chain[index - 1]);
      chain[index - 1].below.push(chain[index]);
    }
  }
  for (const side of /** @type {const} */ (["above", "below", "above"])) {
    for (const row of (side === "above" ? rows : rows.toReversed()).filter(Boolean))
      settle(row, side);
  }
  const all = rows.flat();
  const left = all.reduce((least, it) => Math.min(least, it.x - it.width / 2), Infinity);
  for (const slot of all) slot.item.x = slot.x - left;
  const width = all.reduce((most, it) => Math.max(most, it.item.x + it.width / 2), 0);
  return { width, height: (rows.length - 1) * ROW_HEIGHT + BOX.height };
}
