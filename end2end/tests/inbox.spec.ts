import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

test("“Always allow” adds a rule, and a denial can say what to do instead", async ({ app, page, muster }) => {
  await muster.addTask(
    [script.run("cargo test"), script.run("cargo test"), script.run("cargo test; other")].join("\n"),
  );
  await app.open("/inbox");
  await expect(page).toHaveTitle("(1) Inbox · Muster");
  await app.button("Always allow").click();

  await expect(page.locator("pre")).toHaveText("cargo test; other");
  await expect(app.button("Always allow")).toHaveCount(0);
  await app.button("Say what to do instead").click();
  await app.field("What to do instead").fill("Only the tests, please");
  await app.button("Deny and send").click();
  await expect(page.getByText("Nothing needs you")).toBeVisible();

  await app.open("/tasks/1");
  await expect(app.transcript.getByText("Only the tests, please", { exact: true })).toBeVisible();
  await app.open("/projects/1");
  await expect(app.field("Allow rules")).toHaveValue("cargo test");
});

test("a long command can be allowed only where all of it shows", async ({ app, page, muster }) => {
  const command = `echo ${"x".repeat(40_000)}; the-end`;
  await muster.addTask(script.run(command), { title: "Long" });
  await app.open("/");
  await expect(app.link("Review")).toBeVisible();
  await expect(app.button("Allow")).toHaveCount(0);
  await app.link(/Inbox/).click();
  await expect(app.button("Allow")).toBeVisible();
  expect(await page.locator("pre").textContent()).toBe(command);
});

test("a failure says its cause, and is retried or dismissed", async ({ app, page, muster }) => {
  const missing = await muster.addAgent({ name: "Gone", command: "/nowhere/claude" });
  const id = await muster.finishedTask("Anything", { agent_id: missing.id });
  await app.open("/inbox");
  await expect(app.card("Anything")).toContainText("/nowhere/claude");
  await app.button("Retry").click();
  await expect.poll(async () => (await muster.task(id)).runs[1]?.finished_at).toBeTruthy();
  await app.open(`/tasks/${id}`);
  await expect(app.transcript.getByText("/nowhere/claude")).toHaveCount(2);
  await app.link(/Inbox/).click();
  await app.button("Dismiss").click();
  await expect(page).toHaveTitle("Inbox · Muster");
});

test("a changed hook file holds the project until a person trusts it", async ({ app, page, muster }) => {
  await muster.finishedTask("write: .claude/settings.json | {}");
  await muster.addTask(script.say("Done."), { title: "Next" });
  await app.open("/");
  await expect(app.card("Next")).toContainText("configuration changed");
  await app.link(/Inbox/).click();
  await expect(page.locator("pre")).toHaveText(".claude/settings.json");
  await app.button("Trust these changes").click();
  await app.link("Board").click();
  await expect(app.titlesIn("Done").first()).toHaveText("Next");
});
