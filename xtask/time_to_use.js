// The milliseconds from opening a report until a click on a node shows in the other views.
module.exports = async (page, address) => {
  const start = performance.now();
  await page.goto(address);
  await page.click('#graph .box[data-node="5"]');
  await page.waitForSelector('#timeline .selected[data-node="5"]');
  await page.waitForSelector('#nodes .selected[data-node="5"]');
  return performance.now() - start;
};
