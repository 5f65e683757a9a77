import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

// A held key, a double click, a stray Esc or a forgotten tab must cost nothing.

test("Enter on a card's Allow does not reach the next request", async ({ app, page, muster }) => {
  await muster.addTask([script.run("git status"), script.run("rm -rf build")].join("\n"), { title: "Tidy" });
  await app.open("/");
  await app.button("Allow").press("Enter");
  await expect(page.locator("pre")).toHaveText("rm -rf build");
  await expect(app.button("Allow")).not.toBeFocused();
});

test("the second half of a double click on Stop does not press Retry", async ({ app, page, muster }) => {
  const id = await muster.addTask(`${script.say("Working")}\nstall`);
  await app.open(`/tasks/${id}`);
  await app.button("Stop").click();
  await app.button("Retry").dispatchEvent("click", { detail: 2 });
  await app.followUp(script.say("Still stopped until now"));
  await expect(app.status).toHaveText("Done");
  await expect(page.getByText("Another try")).toHaveCount(0);
});

test("Deny takes along what was typed, and the command reads as not run", async ({ app, muster }) => {
  await app.open(`/tasks/${await muster.addTask(script.run("cargo test"))}`);
  await app.button("Say what to do instead").click();
  await app.field("What to do instead").fill("Use make");
  await app.button("Deny").click();
  await expect(app.transcript.getByText("Use make", { exact: true })).toBeVisible();
  await expect(app.transcript.getByText("not run")).toBeVisible();
});

test("a form that stood open does not undo a change made elsewhere", async ({ app, page, muster }) => {
  const id = await muster.addTask(script.run("make"));
  await expect.poll(() => muster.openRequests()).toBe(1);
  await app.open("/projects/1");
  await expect(page).toHaveTitle(/^\(1\)/);
  await muster.api("/requests/1/answer", { decision: "allow_always" });
  await expect.poll(async () => (await muster.task(id)).status).toBe("done");
  await expect(page).not.toHaveTitle(/^\(1\)/);
  await app.field("Name").fill("Renamed");
  await app.button("Save").click();
  await expect(page).toHaveURL(/\/projects$/);
  expect(await muster.api("/projects/1")).toMatchObject({ name: "Renamed", allow_rules: ["make"] });
});

test("an edit survives a closed dialog, and the title follows the prompt", async ({ app, page, muster }) => {
  const id = await muster.addTask("First idea", { backlog: true });
  await app.open(`/?edit=${id}`);
  await app.field("Prompt").fill("Second idea");
  await page.keyboard.press("Escape");
  await app.open(`/?edit=${id}`);
  await expect(app.field("Prompt")).toHaveValue("Second idea");
  await app.button("Start over").click();
  await expect(app.field("Prompt")).toHaveValue("First idea");
  await app.field("Prompt").fill("Third idea");
  await app.button("Save").click();
  await expect(app.titlesIn("Backlog")).toHaveText(["Third idea"]);
});

test("a commit message survives a closed dialog", async ({ app, page, muster, repository }) => {
  await app.open(`/tasks/${await muster.taskInReview(script.write("a.txt", "a"))}`);
  await app.button("Merge").click();
  await app.field("Commit message").fill("My own words");
  await page.keyboard.press("Escape");
  await app.merge();
  await expect(app.status).toHaveText("Merged into main");
  expect(repository.git("log", "-1", "--format=%s", "main")).toBe("My own words");
});

test("a follow-up that was sent does not come back as a draft", async ({ app, page, muster }) => {
  const id = await muster.finishedTask(script.say("First"));
  await app.open(`/tasks/${id}`);
  let release = () => {};
  const left = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route("**/fn/send_message*", async (route) => left.then(() => route.continue()));
  await app.field("Follow-up").fill(script.say("Second"));
  await app.field("Follow-up").press("Enter");
  await app.link("Agents").click();
  await expect(app.field("Follow-up")).toHaveCount(0);
  release();
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).not.toContain("Second");
});

test("an agent's role survives a reload, and its command a look at another CLI", async ({ app, page, muster }) => {
  await muster.furnish();
  await app.open("/agents/1");
  await app.field("Role").fill("Review only");
  await app.reload();
  await expect(app.field("Role")).toHaveValue("Review only");
  await page.getByRole("radio", { name: /Codex/ }).check();
  await page.getByRole("radio", { name: /Claude Code/ }).check();
  await expect(app.field("Command")).toHaveValue(/scripted-agent$/);
});

test("a tag with a percent sign filters as it is", async ({ app, muster }) => {
  await muster.addTask("Odd", { backlog: true, tags: ["a%20b"] });
  await app.open("/?tag=a%2520b");
  await expect(app.titlesIn("Backlog")).toHaveText(["Odd"]);
});

test("opening and closing New task leaves Back as it was", async ({ app, page, muster }) => {
  await muster.furnish();
  await app.open("/inbox");
  await app.link("Board").click();
  for (let turn = 0; turn < 2; turn++) {
    await page.keyboard.press("n");
    await expect(app.field("Prompt")).toBeVisible();
    await page.keyboard.press("Escape");
    await expect(page).toHaveURL(/\/$/);
    await expect(app.dialog).toHaveCount(0);
  }
  await page.goBack();
  await expect(page).toHaveURL(/\/inbox$/);
});
