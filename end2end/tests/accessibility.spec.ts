import { AxeBuilder } from "@axe-core/playwright";
import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

const LOOKS = [
  { colorScheme: "light", viewport: { width: 1440, height: 800 } },
  { colorScheme: "dark", viewport: { width: 390, height: 800 } },
] as const;

for (const look of LOOKS) {
  test.describe(`${look.colorScheme}, ${look.viewport.width} px wide`, () => {
    test.use(look);

    test("axe finds nothing, and nothing spills sideways", async ({ app, page, muster }) => {
      const check = async (what: string) => {
        const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
        const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)}`));
        expect.soft(found, what).toEqual([]);
        const spill = await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
        expect.soft(spill, what).toBe(0);
      };
      await app.open("/");
      await check("the guide");

      const reply = script.say("# Result\n\nSee `code` and [a link](https://example.test).\n\n```json\n[1]\n```");
      const asking = await muster.addTask([reply, script.run("make")].join("\n"), { tags: ["bug"] });
      await muster.addTask("Later", { backlog: true });
      const missing = await muster.addAgent({ name: "Gone", command: "/nowhere/claude" });
      await muster.finishedTask("Fails", { agent_id: missing.id });
      await expect.poll(() => muster.openRequests()).toBe(1);

      const task = [`/tasks/${asking}`, `/tasks/${asking}?tab=runs`, "/runs/1?tab=raw"];
      const setup = ["/agents", "/agents/1", "/projects", "/projects/new", "/settings"];
      for (const path of ["/", "/inbox", ...task, ...setup, "/lanes/done", "/search?q=later", "/?new"]) {
        await app.open(path);
        await check(path);
      }
      await page.keyboard.press("Escape");
      await expect(app.dialog).toHaveCount(0);
      await page.keyboard.press("Control+k");
      await expect(page.getByRole("listbox")).toBeVisible();
      await check("the palette");
    });
  });
}
