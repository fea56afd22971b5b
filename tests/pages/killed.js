// For a run that was killed during a launch.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  const [, id] = (await page.textContent("#completeness")).match(/get past node (\d+)/);
  assert.match(await page.textContent(`#graph .in-flight[data-node="${id}"] .name`), /^In flight/);
  assert.match(await page.textContent(`#nodes tr[data-node="${id}"]`), /in flight/);
  assert.match(await page.textContent("#details .facts"), /in flight when the trace ended/);
};
