import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const installed = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find(existsSync);

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  workers: 2,
  retries: 0,
  forbidOnly: true,
  // These only bound a hang: the binaries are debug builds, and the machine may be busy.
  timeout: 180_000,
  expect: { timeout: 40_000 },
  reporter: "list",
  use: {
    viewport: { width: 1440, height: 800 },
    actionTimeout: 40_000,
    screenshot: "only-on-failure",
    // Playwright's own browser is the last resort.
    launchOptions: { executablePath: process.env.CHROMIUM ?? installed },
  },
});
