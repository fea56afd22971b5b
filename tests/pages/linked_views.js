// For the 32 layers of examples/decode.hip.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  const assertSelected = async (id) => {
    for (const view of [
      "#graph .selected",
      "#timeline .selected",
      "#nodes .selected",
      "#details h3",
    ]) {
      await page.waitForSelector(`${view}[data-node="${id}"]`);
    }
  };
  const column = (index) => page.locator(`#nodes td:nth-child(${index})`).allTextContents();
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

  await page.goto(address);
  await assertSelected(5);
  assert.equal(await page.locator("#graph .box").count(), 11);
  assert.equal(await page.textContent("#graph .bracket text"), "×32");
  assert.deepEqual(await page.locator("#graph .box:not(.critical) .name").allTextContents(), [
    "project_k",
    "project_v",
    "mlp_up",
  ]);

  await page.click('#graph .box[data-node="289"]');
  await assertSelected(289);
  await page.click('#graph .box[data-node="5"]');
  await assertSelected(5);
  assert.match(await page.textContent("#details"), /attention.*40 times.*decode\.hip:\d+ in layer/);
  await page.click('[aria-label="Next repeat"]');
  await assertSelected(14);
  await page.press("#graph .pane", "ArrowDown");
  await assertSelected(15);
  await page.click('#timeline .slice[data-node="104"]');
  await assertSelected(104);

  await page.fill("#nodes input", "MLP_UP");
  assert.match(await page.textContent("#nodes .count"), /of 32$/);
  await page.click('#nodes th:has-text("id")');
  assert.deepEqual((await column(1)).slice(0, 3), ["8", "17", "26"]);
  await page.click('#nodes tr[data-node="17"]');
  await page.press("#nodes tbody", "ArrowDown");
  await assertSelected(26);

  await page.selectOption("#timeline select", { index: 0 });
  assert.match(await page.inputValue("#timeline select"), /^Launch 0: .*the first$/);
  await page.click('button:has-text("Unfold repeats")');
  assert.equal(await page.locator("#graph .bracket").count(), 0);
  await assertSelected(26);

  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.click("#theme");
  assert.equal(await background(), light);
};
