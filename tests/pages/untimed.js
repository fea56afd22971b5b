// For a diamond on a device that gives no times.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  await page.waitForSelector("#graph .box");
  assert.equal(await page.locator("#graph .box.unmeasured").count(), 4);
  assert.equal(await page.locator("#graph .link:not(.critical)").count(), 4);
  assert.doesNotMatch(await page.innerText("main"), /\d ns|NaN|null|undefined/);
};
