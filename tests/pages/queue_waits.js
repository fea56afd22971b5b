// For a graph in which many nodes wait for their queue.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  const queues = page.locator('[data-topic="Queues"]');
  const [, more] = (await queues.textContent()).match(/So do (\d+) more pairs/);
  await queues.locator("summary").click();
  const last = queues.locator("li").nth(Number(more) - 1);
  assert.match(await last.textContent(), /^Node \d+ .* waited/);
  assert.equal(await queues.locator("li").count(), Number(more));
};
