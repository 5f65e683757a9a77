import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

// Every project here is in git.
test.beforeEach(({ repository }) => void repository);

test("diffs arrive with the page, and names and lines stay text", async ({ app, page, muster, repository }) => {
  const [name, markup] = ["<b>bold & #1?.html", "</script><img src=x>"];
  repository.commit({ "a.toml": 'name = "old" # kept\n', "before.txt": "same\n" });
  const steps = [
    script.write(name, markup),
    script.write("AGENTS.md", "Be brief."),
    script.shell(`echo 'name = "new" # kept' > a.toml; mv before.txt after.txt; printf 'a\\0b' > image.bin`),
  ];
  const id = await muster.taskInReview(steps.join("\n"));
  const html = await (await app.open(`/tasks/${id}?tab=changes`))?.text();
  expect(html).toContain("&lt;/script&gt;&lt;img src=x&gt;");

  await expect(app.file(name).locator("[data-change=added]")).toHaveText(markup);
  await expect(page.locator("main b, main img")).toHaveCount(0);
  await expect(app.file("a.toml").locator("[data-syntax=changed]")).toHaveText([/old/, /new/]);
  await expect(app.file("a.toml").locator("[data-syntax=comment]").first()).toContainText("# kept");
  await expect(app.file("after.txt")).toContainText("before.txt → after.txt");
  await expect(app.file("image.bin")).toContainText("binary file");
  await expect(app.file("AGENTS.md")).toContainText("Agent configuration");

  await app.field("Filter files").pressSequentially("& #1");
  await expect(page.locator("[data-file]")).toHaveCount(1);
  await app.reload();
  await expect(app.field("Filter files")).toHaveValue("& #1");
  await expect(app.file(name)).toBeVisible();
});

test("comments work by keyboard, outlive their line, and mark what was reviewed", async ({ app, page, muster }) => {
  const id = await muster.taskInReview(script.shell("echo four >> poem.txt"));
  await app.open(`/tasks/${id}?tab=changes`);
  await expect(app.link("Since my last review")).toHaveCount(0);
  await app.file("poem.txt").getByRole("button").first().focus();
  for (const key of ["Tab", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(app.field("Comment")).toBeFocused();
  await page.keyboard.type("Why four?");
  await app.reload();
  await expect(app.field("Comment")).toHaveValue("Why four?");
  await app.field("Comment").press("Control+Enter");
  await expect(page.locator("[data-change=added] + [role=note]")).toContainText("Why four?");
  await expect(app.button("Comment on added line 4")).toBeFocused();
  await app.comment("line 1", "Never mind");
  await app.button("Delete the comment on line 1").click();
  await expect(page.getByRole("note")).toHaveCount(1);

  await muster.api(`/tasks/${id}/messages`, { text: script.shell("printf 'one\\ntwo\\nthree\\nfive\\n' > poem.txt") });
  await expect(page.getByRole("note")).toContainText(/poem.txt, line 4\s*four\s*Why four\?/);
  await expect(app.status).toHaveText("No check");
  await expect(page.getByText("Live", { exact: true })).toHaveCount(0);
  await app.button("Request changes 1").click();
  await app.field("Summary").fill(script.write("title.txt", "Counting"));
  await app.button("Send review").click();
  await expect(page.locator("[data-file]")).toHaveCount(2);
  await app.link("Since my last review").click();
  await expect(page.locator("[data-file]")).toHaveText([/title.txt/]);
  await app.tab("Transcript").click();
  await expect(app.transcript.locator(".bubble").last()).toContainText("Why four?");
});

test("changes are live, and keep the reader's place and half-typed comment", async ({ app, page, muster }) => {
  const steps = [
    script.shell("seq 1 200 > numbers.txt"),
    script.awaitSteering,
    script.shell("seq 0 201 > numbers.txt"),
  ];
  const id = await muster.addTask([...steps, script.write("a.txt", "first"), "stall"].join("\n"));
  await app.open(`/tasks/${id}?tab=changes`);
  await app.button("Comment on added line 100").click();
  await expect(app.field("Comment")).toBeFocused();
  await page.keyboard.type("Half a");

  await muster.api(`/tasks/${id}/messages`, { text: "Go on" });
  await expect(app.file("numbers.txt").locator("[data-change=added]")).toHaveCount(202);
  await expect(app.file("a.txt")).toBeAttached();
  await page.keyboard.type(" thought");
  await expect(app.field("Comment")).toHaveValue("Half a thought");
  await expect(app.field("Comment")).toBeInViewport();
  await expect(page.locator("[data-change]:has(+ [data-editor])")).toHaveText("100");
});

test("5,000 files and a huge one keep the page small", async ({ app, page, muster }) => {
  const many = "mkdir many; for n in $(seq 1000 5998); do echo line $n > many/$n.txt; done; seq 1 30000 > z.txt";
  const id = await muster.taskInReview(script.shell(many));
  const html = (await (await app.open(`/tasks/${id}?tab=changes`))?.text()) ?? "";
  expect(html).toContain("line 1000");
  expect(html.length).toBeLessThan(300_000);
  await expect(page.getByText("5,000 files", { exact: true })).toBeVisible();
  expect(await page.locator("*").count()).toBeLessThan(3000);

  await expect(app.file("many/1049.txt")).toContainText("Loading…");
  await app.button("1049.txt").click();
  await expect(app.file("many/1049.txt")).toContainText("line 1049");
  await app.link("Next files").click();
  await expect(app.file("many/1050.txt")).toContainText("line 1050");

  await app.field("Filter files").fill("z.txt");
  await app.button("Show this long diff").click();
  await expect(app.button("Comment on added line 1")).toBeVisible();
  await app.button("Later lines").click();
  await expect(app.button("Comment on added line 1")).toHaveCount(0);
  await app.button("Earlier lines").click();
  await expect(app.button("Comment on added line 1")).toBeVisible();
});
