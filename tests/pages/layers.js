// For the 32 layers of examples/decode.hip, with --group-by source.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  const ids = () => page.locator("#nodes tbody td:first-child").allTextContents();
  await page.goto(address);

  assert.match(await page.textContent("#findings li"), /^5\.\d+ ms.*attention.*32 nodes/);
  assert.match(await page.textContent('#graph .box[data-node="5"] .time'), /^5\.\d+ ms$/);
  assert.match(await page.textContent("#groups tbody tr"), /decode\.hip:\d+32/);
  await page.selectOption("#groups select", "kernel");
  assert.match(await page.textContent("#groups tbody tr"), /^attention32/);

  for (const id of ["13", "7"]) {
    await page.fill("#nodes input", id);
    assert.deepEqual(await ids(), [id]);
  }
  await page.press("#nodes input", "Enter");
  await page.waitForURL(/node=7/);
  const line = (await page.textContent("#details li code")).split(":")[1];
  await page.fill("#nodes input", `:${line}`);
  assert.match(await page.textContent("#nodes .count"), /of 32$/);

  const sent = page.url();
  await page.goto("about:blank");
  await page.goto(sent);
  await page.waitForSelector('#details h3[data-node="7"]');
  assert.equal(await page.inputValue("#groups select"), "kernel");
  await page.click('#answers [data-topic="Time"] a:text-is("289")');
  await page.waitForSelector('#details h3[data-node="289"]');

  // Zooming keeps the view where it is, far from the selected node.
  await page.click('button:has-text("Unfold repeats")');
  for (const [view, side] of [
    ["#graph", "scrollTop"],
    ["#timeline", "scrollLeft"],
  ]) {
    const pane = page.locator(`${view} .pane`);
    await pane.press("+");
    await pane.evaluate((it) => it.scrollTo(0, 0));
    await pane.press("+");
    const [place, size] = await pane.evaluate(
      (it, side) => [it[side], Math.max(it.scrollWidth, it.scrollHeight)],
      side,
    );
    assert.ok(place < size / 4, `${view}: ${place} of ${size}`);
  }

  await page.click("#findings a.saving");
  const bar = page.locator('#timeline .selected[data-node="5"]');
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const lightness = (part) =>
      bar.locator(part).evaluate(
        (it) =>
          getComputedStyle(it)
            .fill.match(/\d+/g)
            .reduce((sum, own) => sum + Number(own), 0) / 3,
      );
    assert.ok((await lightness(".face")) > 150, colorScheme);
  }
};
