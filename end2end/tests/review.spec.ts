import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { binary } from "../support/process.ts";
import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

// Every project here is in git.
test.beforeEach(({ repository }) => void repository);

test("a conflict is resolved by the agent, and called out before the merge", async ({
  app,
  page,
  muster,
  repository,
}) => {
  // The scripted agent cannot read the request, so a wrapper does its part once there are conflict markers.
  const command = join(muster.home, "resolver");
  const resolve = "grep -qs '^<<<<<<<' poem.txt && echo both > poem.txt";
  writeFileSync(command, `#!/bin/sh\n${resolve}\nexec "${binary("scripted-agent")}" "$@"\n`, { mode: 0o755 });
  const agent = await muster.addAgent({ name: "Resolver", command });
  const id = await muster.taskInReview(script.shell("echo theirs > poem.txt"), { agent_id: agent.id });
  repository.commit({ "poem.txt": "mine\n" });
  await app.open(`/tasks/${id}`);
  await app.merge();
  await expect(app.status).toHaveText("Conflicts with main");
  await app.button("Have the agent resolve it").click();
  await expect(app.status).toHaveText("No check");
  await page.getByText("Asked to resolve the conflict").click();
  await expect(app.transcript).toContainText("These files conflict");

  await app.button("Merge").click();
  await expect(app.dialog).toContainText("The agent resolved a conflict");
  await app.button("Squash and merge").click();
  await expect(app.status).toHaveText("Merged into main");
  expect(repository.git("show", "main:poem.txt")).toBe("both");
});

test("a dirty checkout refuses the merge with git's reason", async ({ app, page, muster, repository }) => {
  await muster.taskInReview(`Add a line\n${script.shell("echo four >> poem.txt")}`);
  repository.write("poem.txt", "unsaved\n");
  await app.open("/inbox");
  await expect(app.card("Add a line")).toContainText(/No check\s*\+1 −0\s*1 file/);
  await app.link("Review changes").click();
  await app.merge();
  await expect(page.getByText(/Nothing was merged.*poem\.txt/s)).toBeVisible();
  await expect(app.status).toHaveText("Merge failed");
  repository.git("restore", "poem.txt");
  await app.merge();
  await expect(app.status).toHaveText("Merged into main");
});

test("work that came after the look is not merged, and a failed check needs an override", async ({
  app,
  muster,
  repository,
}) => {
  await muster.furnish({ check_command: "false", max_check_fixes: 2 });
  const id = await muster.taskInReview(script.write("a.txt", "seen"));
  await app.open(`/tasks/${id}?tab=changes`);
  await expect(app.status).toHaveText("Checks failed, 3 tries");
  await app.button("Merge").click();
  await muster.api(`/tasks/${id}/messages`, { text: script.write("b.txt", "unseen") });
  await expect(app.dialog).toContainText("There is newer work");
  await expect.poll(async () => (await muster.task(id)).status).toBe("review");
  app.expectRefusal(409);
  await app.button("Squash and merge").click();
  await expect(app.dialog.getByRole("alert")).toContainText("changed since that commit");
  await app.link("See the changes").click();
  await expect(app.dialog).toHaveCount(0);

  await app.merge();
  await expect(app.dialog.getByRole("alert")).toContainText("The check failed");
  await app.dialog.getByRole("checkbox").check();
  await app.button("Squash and merge").click();
  await expect(app.status).toHaveText("Merged into main");
  expect(repository.git("show", "main:b.txt")).toBe("unseen");
});

test("a long check's log is live and bounded, and a merge can be cancelled", async ({
  app,
  page,
  muster,
  repository,
}) => {
  const gate = join(muster.home, "gate");
  await muster.furnish({ check_command: `seq 100000; until [ -e ${gate} ]; do sleep 0.1; done; rm ${gate}; echo end` });
  const id = await muster.addTask(script.write("a.txt", "a"));
  await app.open(`/tasks/${id}?tab=checks`);
  await expect(app.lane("Log").locator(".log").last()).toContainText("100000");
  await expect(app.status).toHaveText("Checking");
  writeFileSync(gate, "");
  await expect(app.lane("Log").locator(".log").last()).toContainText("end");
  expect((await app.lane("Log").innerText()).split("\n").length).toBeLessThan(1000);
  await app.button("Jump to the start").click();
  await expect(app.lane("Log").locator(".log").first()).toHaveText(/^1\s2\s3/);
  await app.tab("Transcript").click();
  await expect(app.transcript.locator("summary").last()).toContainText("Passed");
  await expect(page.locator(".log")).toHaveCount(0);

  repository.commit({ "b.txt": "b" });
  await app.merge();
  await expect(app.status).toHaveText("Checking, then merging");
  await app.button("Cancel merge").click();
  await expect(app.button("Merge")).toBeVisible();
  await expect(app.status).not.toContainText("passed");
});

test("stopped work is brought to review, pushed and discarded", async ({ app, page, muster, repository }) => {
  const remote = join(muster.home, "remote.git");
  repository.git("init", "--quiet", "--bare", remote);
  repository.git("remote", "add", "origin", remote);
  const id = await muster.addTask([script.write("a.txt", "a"), script.say("Written"), "stall"].join("\n"));
  await app.open(`/tasks/${id}`);
  await expect(app.transcript.locator(".prose")).toHaveText("Written");
  await app.button("Stop").click();
  await app.button("Check and review it").click();
  await expect(app.status).toHaveText("No check");
  await expect(page.getByRole("complementary", { name: "Details" })).toContainText(/muster\/.*Port.*--resume/s);

  await app.pick("Task actions", "Push branch");
  await expect(page.getByText(/Pushed muster\/.* to origin/)).toBeVisible();
  expect(repository.git("ls-remote", "origin")).toContain("refs/heads/muster/");
  await app.pick("Task actions", "Discard changes");
  await app.button("Discard").click();
  await expect(app.status).toHaveText("Discarded");
  expect(repository.git("branch", "--format=%(refname:short)")).toBe("main");
});

test("changed agent configuration holds a task until it is accepted", async ({ app, muster }) => {
  const id = await muster.taskInReview(script.write(".mcp.json", "{}"));
  await app.open(`/tasks/${id}`);
  await expect(app.button("Trust these changes")).toBeVisible();
  await app.followUp(script.say("Went on"));
  await expect(app.status).toHaveText(/Held/);
  await app.open("/inbox");
  await expect(app.page.locator("pre")).toHaveText(".mcp.json");
  await app.button("Trust these changes").click();
  await app.link("Review changes").click();
  await app.button("Merge").click();
  await expect(app.dialog.getByRole("link")).toHaveText(".mcp.json");
});

test("a project's git fields show where they apply and survive a save", async ({ app, page, muster, repository }) => {
  await app.open("/projects/new");
  await expect(app.field("Base branch")).toHaveCount(0);
  await app.field("Folder").fill(repository.folder);
  await app.field("Base branch").fill("nowhere");
  await app.field("Check command").fill("true\ntrue");
  await app.field("Tries to fix it").fill("0");
  await app.field("Files to copy").fill(".env\nlocal/");
  await app.field("Setup command").fill("echo ready");
  await app.field("Worktree tasks at once").fill("2");
  await page.getByRole("checkbox", { name: /Merge by itself/ }).check();
  app.expectRefusal(400);
  await app.button("Trust and add").click();
  await app.expectErrorAt("Base branch", /no local branch/);
  await app.field("Base branch").fill("");
  await app.button("Trust and add").click();
  await expect(page).toHaveURL(`${muster.url}/`);
  const saved = await muster.api("/projects/1");
  expect(saved).toMatchObject({
    base_branch: "main",
    check_command: "true\ntrue",
    max_check_fixes: 0,
    copy_files: [".env", "local/"],
    setup_command: "echo ready",
    max_worktree_runs: 2,
    auto_merge: true,
  });
  await app.open("/projects/1");
  await app.button("Save").click();
  await expect(page).toHaveURL(/projects$/);
  expect(await muster.api("/projects/1")).toEqual(saved);
});

test("working in the folder itself is kept on edit and fork", async ({ app, page, muster }) => {
  await muster.furnish();
  const choice = page.getByRole("checkbox", { name: /Work in the folder itself/ });
  await app.open("/?new");
  await app.field("Prompt").fill("In place");
  await choice.check();
  await app.button("Save to backlog").click();
  await expect(app.lane("Review")).toBeVisible();
  for (const [query, button] of [
    ["edit=1", "Save"],
    ["new&fork=1", "Save to backlog"],
  ] as const) {
    await app.open(`/?${query}`);
    await expect(choice).toBeChecked();
    await app.button(button).click();
    await expect(app.dialog).toHaveCount(0);
  }
  expect([(await muster.task(1)).in_folder, (await muster.task(2)).in_folder]).toEqual([true, true]);
});

test("settings show the worktrees on disk, and remove one", async ({ app, muster }) => {
  const id = await muster.taskInReview(script.write("a.txt", "a"));
  await app.open("/settings");
  await app.field("Keep worktrees, in hours").fill("48");
  await app.button("Save").click();
  await expect.poll(() => muster.api("/settings")).toMatchObject({ keep_workspaces_hours: 48 });
  await expect(app.lane("Worktrees")).toContainText(/1 worktree, \d+ kB in all.*waits for review/s);
  const path = await app.lane("Worktrees").locator("code").innerText();
  expect(existsSync(path)).toBe(true);
  await app.button(`Remove the worktree of task #${id}`).click();
  await app.button("Remove").click();
  await expect(app.lane("Worktrees")).toContainText("none on disk");
  expect(existsSync(path)).toBe(false);
});
