import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

async function audit(page: Page, what: string) {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)}`));
  expect.soft(found, what).toEqual([]);
  const spill = await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
  expect.soft(spill, what).toBe(0);
}

const LOOKS = [
  { colorScheme: "light", viewport: { width: 1440, height: 800 } },
  { colorScheme: "dark", viewport: { width: 390, height: 800 } },
] as const;

for (const look of LOOKS) {
  test.describe(`${look.colorScheme}, ${look.viewport.width} px wide`, () => {
    test.use(look);

    test("axe finds nothing, and nothing spills sideways", async ({ app, page, muster }) => {
      const check = (what: string) => audit(page, what);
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

    test("nor on the pages of a review", async ({ app, page, muster, repository }) => {
      const code = (total: string) =>
        `// Adds up.\nfn total(items: &[u32]) -> u32 {\n    ${total}\n}\nconst NAME: &str = "a";\n`;
      repository.commit({ "src/cart/total.rs": code("items.len() as u32 + 1"), "old.md": "Notes\n" });
      await muster.furnish({ check_command: "echo 1 test failed; false", max_check_fixes: 1, setup_command: "true" });
      const steps = [
        script.shell(
          "sed -i.bak 's/len() as u32/iter().sum()/' src/cart/total.rs; rm src/cart/*.bak; mv old.md new.md",
        ),
        script.write(".github/workflows/ci.yml", "on: push # always"),
      ];
      const task = `/tasks/${await muster.taskInReview(["Add up the cart", ...steps].join("\n"))}`;
      for (const path of [
        "/",
        "/inbox",
        "/projects/1",
        "/settings",
        task,
        `${task}?tab=checks`,
        `${task}?tab=changes`,
      ]) {
        await app.open(path);
        await expect(page.getByText("Measuring…")).toHaveCount(0);
        await audit(page, `${path} in git`);
      }
      await app.comment("added line 3", "Mind the overflow.");
      await app.button("Comment on removed line 3").click();
      await expect(app.file("src/cart/total.rs").locator("[data-syntax=comment]")).toBeVisible();
      await audit(page, "comments");
      for (const name of ["Request changes 1", "Merge"]) {
        await app.button(name).click();
        await expect(app.dialog).toBeVisible();
        await audit(page, name);
        await page.keyboard.press("Escape");
      }
    });
  });
}
