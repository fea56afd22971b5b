// For a run in which node 2 is new, and node 10 is slower.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  assert.match(await page.textContent("#diff-answer"), /^The run took .*solve.*1 node changed/);
  assert.deepEqual(await page.locator("#diff td:first-child").allTextContents(), [
    "slower",
    "added",
  ]);
  assert.match(await page.textContent("#graph .selected .name"), /^▲/);
  await page.click('#diff tr[data-node="2"] button');
  await page.waitForSelector('#nodes .selected[data-node="2"]');
  assert.match(await page.textContent("#details .facts"), /^Node 2 .* added$/);
};
