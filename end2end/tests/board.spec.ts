import type { Locator, Page } from "@playwright/test";
import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

const LATER = { start_at: "2999-01-01T00:00:00Z" };

async function centre(target: Locator, height = 0.5): Promise<[number, number]> {
  const box = await target.boundingBox();
  if (!box) throw new Error("The element is not on screen.");
  return [box.x + box.width / 2, box.y + box.height * height];
}

async function lift(page: Page, card: Locator, target: Locator, height: number) {
  await page.mouse.move(...(await centre(card)));
  await page.mouse.down();
  await page.mouse.move(...(await centre(target, height)), { steps: 4 });
}

test.describe("with scripts off", () => {
  test.use({ javaScriptEnabled: false });

  test("the board holds its cards, and a task its transcript", async ({ app, page, muster }) => {
    await muster.addTask("Document the refund flow", { backlog: true });
    await muster.finishedTask(script.say("The totals add up."), { title: "Check the totals" });
    await page.goto(muster.url);
    await expect(app.titlesIn("Backlog")).toHaveText(["Document the refund flow"]);
    await expect(app.lane("Review")).toHaveCount(0);
    await app.lane("Done").getByRole("link", { name: "Check the totals" }).click();
    await expect(app.transcript.locator(".prose")).toHaveText("The totals add up.");
  });
});

test("a request is answered on its card, and counted in the tab's title", async ({ app, page, muster }) => {
  await muster.furnish();
  await app.open("/");
  await muster.addTask([script.run("sqlx migrate run"), script.run("make seed")].join("\n"), { title: "Migrate" });
  await expect(app.card("Migrate")).toContainText("sqlx migrate run");
  await expect(page).toHaveTitle("(1) Board · Muster");
  await app.button("Allow").click();
  await expect(app.card("Migrate")).toContainText("make seed");
  // The second half of a double click answers nothing.
  await app.button("Allow").dispatchEvent("click", { detail: 2 });
  await app.button("Deny").click();
  await expect(app.titlesIn("Done")).toHaveText(["Migrate"]);
  await expect(page).toHaveTitle("Board · Muster");
  await app.link("Migrate").click();
  await expect(app.transcript.locator(".prose")).toHaveText(["allowed", "denied"]);
});

test("cards are dragged within and between lanes, even as the board changes", async ({ app, page, muster }) => {
  for (const title of ["A", "B", "C"]) await muster.addTask(script.say("Done."), { title, backlog: true });
  await app.open("/");
  await expect(app.titlesIn("Backlog")).toHaveText(["A", "B", "C"]);

  await lift(page, app.card("C"), app.card("A"), 0.2);
  await muster.addTask("D", LATER);
  await expect(app.titlesIn("Queued")).toHaveText(["D"]);
  await page.mouse.up();
  await expect(app.titlesIn("Backlog")).toHaveText(["C", "A", "B"]);

  await lift(page, app.card("B"), app.lane("Queued"), 0.5);
  await page.keyboard.press("Escape");
  await page.mouse.up();
  await lift(page, app.card("D"), app.card("A"), 0.2);
  await page.mouse.up();
  await expect(app.titlesIn("Backlog")).toHaveText(["C", "D", "A", "B"]);

  await lift(page, app.card("A"), app.lane("Queued"), 0.5);
  await page.mouse.up();
  await expect(app.titlesIn("Done")).toHaveText(["A"]);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true });

  test("a finger drags a card by its grip", async ({ app, page, muster }) => {
    for (const title of ["A", "B"]) await muster.addTask(title, { backlog: true });
    await app.open("/");
    const device = await page.context().newCDPSession(page);
    const touch = (type: "touchStart" | "touchMove", [x, y]: [number, number]) =>
      device.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x, y }] });
    await touch("touchStart", await centre(app.card("B").locator("[data-grip]")));
    await touch("touchMove", await centre(app.card("A"), 0.2));
    await expect(app.card("A")).toHaveAttribute("data-drop");
    await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await expect(app.titlesIn("Backlog")).toHaveText(["B", "A"]);
  });
});

test("a card moves by keyboard, and its menu outlives a live update", async ({ app, page, muster }) => {
  await muster.addTask("A", { backlog: true });
  const id = await muster.addTask("B", { backlog: true });
  await app.open("/");
  await app.button(`Actions for #${id}`).press("Enter");
  await expect(page.getByRole("menuitem", { name: "Move up" })).toBeFocused();
  await muster.addTask("C", { backlog: true });
  await expect(app.titlesIn("Backlog")).toHaveText(["A", "B", "C"]);
  await page.keyboard.press("Enter");
  await expect(app.titlesIn("Backlog")).toHaveText(["B", "A", "C"]);
  await expect(app.button(`Actions for #${id}`)).toBeFocused();
});

test("filters live in the address, and Back undoes them", async ({ app, page, muster }) => {
  await muster.addTask("Tagged", { backlog: true, tags: ["r&d"] });
  await muster.addTask("By docs", { backlog: true, agent_id: (await muster.addAgent({ name: "Docs" })).id });
  const elsewhere = await muster.addProject({ name: "home", path: muster.home });
  await muster.addTask("Elsewhere", { backlog: true, project_id: elsewhere.id });
  await app.open("/");

  await app.pick("Filter", "r&d");
  await expect(app.titlesIn("Backlog")).toHaveText(["Tagged"]);
  await app.reload();
  await expect(app.titlesIn("Backlog")).toHaveText(["Tagged"]);
  await page.goBack();
  await expect(app.titlesIn("Backlog")).toHaveCount(3);
  await app.pick("Filter", "docs");
  await expect(app.titlesIn("Backlog")).toHaveText(["By docs"]);
  await app.link(/Remove filter/).click();
  await app.pick("All projects", "home");
  await expect(app.titlesIn("Backlog")).toHaveText(["Elsewhere"]);
});

test("a long lane is paged to its last card", async ({ app, page, muster }) => {
  for (let number = 1; number <= 103; number++) await muster.addTask(`Task ${number}`, { backlog: true });
  await app.open("/");
  for (const shown of [25, 50, 75]) {
    await expect(app.titlesIn("Backlog")).toHaveCount(shown);
    await app.button("Show more").click();
  }
  await app.link("See all 103").click();
  await app.link("Next page").click();
  await expect(page.locator(".card-title")).toHaveText(["Task 101", "Task 102", "Task 103"]);
});
