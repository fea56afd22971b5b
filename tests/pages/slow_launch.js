// For a graph whose launch 17 is slow.
module.exports = async (page, address) => {
  await page.goto(address);
  await page.click('[data-topic="Slow"] a:text-is("17")');
  await page.waitForFunction(() =>
    document.querySelector("#timeline select").value.startsWith("Launch 17"),
  );
};
