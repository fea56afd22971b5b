// For llama.cpp on two GPUs.
const assert = require("node:assert/strict");

module.exports = async (page, address) => {
  await page.goto(address);
  assert.match(await page.textContent("#steps h2"), /^\d+ steps: a step takes/);
  assert.ok((await page.locator("#steps .chart g").count()) > 30);
  assert.ok(
    (await page.locator("#findings li").first().boundingBox()).y < 900,
    "on the first screen",
  );

  const lanes = (await page.locator("#step .lanes div").allTextContents()).join("|");
  assert.match(lanes, /^host thread \d+\|.*GPU 0, queue \d+.*GPU 1, queue \d+/);
  for (const index of [0, 1]) {
    await page.selectOption("#step select", { index });
    assert.match(await page.inputValue("#step select"), index ? /slowest/ : /typical/);
    for (const kind of ["launch", "copy", "wait"])
      await page.waitForSelector(`#step .slice.${kind}`);
  }
  assert.match(await page.textContent("#outside tbody"), /copy.*llama_context::decode/);

  await page.waitForSelector("#graph .box");
  const overprinted = await page.locator("#graph .box").evaluateAll((boxes) =>
    boxes.flatMap((box) => {
      const [name, time] = [".name", ".time"].map((it) => box.querySelector(it).getBBox());
      return name.x + name.width > time.x ? [box.textContent] : [];
    }),
  );
  assert.deepEqual(overprinted, []);

  await page.click('#graph .box[data-node="4"]');
  await page.click("#graphs button:nth-child(2)");
  await page.waitForURL(/graph=/);
  await page.click("#graphs button:nth-child(1)");
  await page.waitForSelector('#graph .selected[data-node="4"]');
};
