import { test as base, expect, type Page } from "@playwright/test";
import { Muster } from "./muster.ts";
import { Repository } from "./repository.ts";

export { expect };

/** A signed-in browser tab, with the steps that many tests take. */
export class App {
  readonly tolerated: RegExp[] = [];

  constructor(
    readonly page: Page,
    private readonly muster: Muster,
  ) {}

  async open(path: string) {
    const response = await this.page.goto(this.muster.url + path);
    await this.hydrated();
    return response;
  }

  async reload() {
    await this.page.reload();
    await this.hydrated();
  }

  private hydrated() {
    return expect(this.page.locator("[data-hydrated]")).toBeAttached();
  }

  /** Browsers log every refused request as an error. A test names the refusals that it provokes. */
  expectRefusal(status: number) {
    this.tolerated.push(new RegExp(`Failed to load resource: .* status of ${status}`));
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  link(name: string | RegExp) {
    return this.page.getByRole("link", { name, exact: true });
  }

  field(name: string) {
    return this.page.getByLabel(name, { exact: true });
  }

  lane(name: string) {
    return this.page.getByRole("region", { name, exact: true });
  }

  titlesIn(lane: string) {
    return this.lane(lane).locator(".card-title");
  }

  card(title: string) {
    return this.page.getByRole("article").filter({ has: this.link(title) });
  }

  get dialog() {
    return this.page.getByRole("dialog");
  }

  get transcript() {
    return this.page.getByRole("region", { name: "Transcript" });
  }

  get status() {
    return this.page.getByRole("status", { name: "Status" });
  }

  tab(name: string) {
    return this.page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
  }

  file(path: string) {
    return this.page.getByRole("article", { name: path, exact: true });
  }

  async comment(line: string, text: string) {
    await this.button(`Comment on ${line}`).click();
    await this.field("Comment").fill(text);
    await this.button("Add comment").click();
    await expect(this.field("Comment")).toHaveCount(0);
  }

  async merge() {
    await this.button("Merge").click();
    await this.button("Squash and merge").click();
  }

  async pick(menu: string | RegExp, item: string) {
    await this.button(menu).click();
    await this.page.getByRole("menu").getByText(item, { exact: true }).click();
  }

  async followUp(text: string) {
    await this.field("Follow-up").fill(text);
    await this.field("Follow-up").press("Enter");
    await expect(this.field("Follow-up")).toHaveValue("");
  }

  async expectErrorAt(field: string, message: RegExp) {
    await expect(this.field(field)).toHaveAttribute("aria-invalid", "true");
    await expect(this.field(field)).toHaveAccessibleDescription(message);
    await expect(this.field(field)).toBeFocused();
  }
}

export const test = base.extend<{ flags: string[]; muster: Muster; app: App; repository: Repository }>({
  flags: [[], { option: true }],

  muster: async ({ flags }, use) => {
    const muster = await Muster.start(flags);
    await use(muster);
    await muster.stop();
  },

  /** Makes the project's folder a repository. */
  repository: ({ muster }, use) => use(new Repository(muster.folder)),

  // Fails the test on any console error or warning, which is how hydration and policy faults show.
  app: async ({ page, muster }, use) => {
    const app = new App(page, muster);
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(String(error)));
    page.on("console", (message) => {
      if (["error", "warning"].includes(message.type())) problems.push(message.text());
    });
    await page.request.get(muster.signInLink);
    await use(app);
    await page.close();
    expect(problems.filter((problem) => !app.tolerated.some((pattern) => pattern.test(problem)))).toEqual([]);
  },
});

/** A one-pixel image. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
