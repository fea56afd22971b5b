// For the frame that a notebook shows.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  const frame = page.frames()[1];
  await frame.click('#nodes tr[data-node="1"]');
  await frame.waitForFunction(() => location.hash.includes("node=1"));
  assert.match(await frame.textContent("#details"), /awaited/);
  await frame.evaluate(() => location.assign("#graph=0&node=0"));
  await frame.waitForSelector("#details :text('outer <b>')");
};
