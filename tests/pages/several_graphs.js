// For two graphs, in the shorter of which node 13 of a repeated block is slower.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  const tabs = await page.locator("#graphs button").allTextContents();
  assert.deepEqual(
    tabs.map((it) => it.split(", ").at(-1)),
    ["unchanged", "1 slower"],
  );
  assert.equal(await page.textContent('#graphs [aria-pressed="true"]'), tabs[1]);
  assert.match(await page.textContent("#diff"), /10 × a block of 2 nodes: 2\.00 ms to 2\.80 ms/);
  assert.match(await page.textContent("#answers"), /Repeat 6 stands out/);

  await page.click('#graph .box[data-node="0"]');
  await page.click('#graph .box:has-text("▲")');
  await page.waitForSelector('#details h3[data-node="13"]');
};
