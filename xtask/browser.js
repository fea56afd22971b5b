// Opens a page in Chromium, runs a function on it, and prints what that returns as JSON.
// Any network request or console error fails the run.
// Arguments: Playwright's folder, Chromium, the page, and a module whose export is the function.
const [playwright, executablePath, file, scenario] = process.argv.slice(2);
const { pathToFileURL } = require("node:url");
const { chromium } = require(`${playwright}/node_modules/playwright-core`);

async function main() {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
    const [address, faults] = [pathToFileURL(file).href, []];
    page.on("request", (request) => request.url() === address || faults.push(request.url()));
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.setDefaultTimeout(30_000);
    const result = await require(scenario)(page, address).finally(() => {
      if (faults.length > 0) throw new Error(faults.join("\n"));
    });
    console.log(JSON.stringify(result ?? null));
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
