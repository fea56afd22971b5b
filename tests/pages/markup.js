// For a program whose kernel and argument look like markup.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  await page.waitForSelector("#timeline .slice");
  for (const place of [
    "#command",
    "#answers",
    "#graph title",
    '#timeline [data-node="0"] title',
    "#details h3",
    "#nodes tbody",
  ]) {
    assert.ok((await page.textContent(place)).includes('</script><img onerror="alert(1)"'), place);
  }
  assert.equal(await page.locator("img").count(), 0);
};
