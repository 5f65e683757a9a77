import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { start } from "../support/process.ts";
import { test as base, expect } from "../support/test.ts";

type Clis = Record<string, { command: string; env: Record<string, string> }>;

/** The real CLIs, each pointed at a scripted model on loopback. */
const test = base.extend<{ clis: Clis }>({
  clis: async ({ muster }, use) => {
    const model = await start("scripted-model", [join(muster.home, "cli-home")], muster.home, /^\{.*/);
    await use(JSON.parse(model.printed));
    await model.stop();
  },
});

const CLIS = [
  { backend: "claude", name: "Claude Code", permissions: "ask" },
  { backend: "codex", name: "Codex", permissions: "ask" },
  { backend: "kimi", name: "Kimi", permissions: "edit" },
];

for (const { backend, name, permissions } of CLIS) {
  test(`${name} takes a task, streams, asks, writes, follows up and stops`, async ({ app, page, muster, clis }) => {
    await muster.addProject();
    await muster.addAgent({ name, backend, permissions, ...clis[backend] });
    const request = (command: string) => page.getByRole("group", { name: /wants to run/ }).filter({ hasText: command });
    const replies = app.transcript.locator(".prose");

    await app.open("/agents");
    await expect(page.locator(".badge")).toHaveText(/Ready|Installed/);
    await app.link("Board").click();
    await app.link("New task").click();
    const script = ["say: The word is marmalade.", "run: echo yes > allowed.txt", "run: echo no > denied.txt"];
    await app.field("Prompt").fill([...script, "say: Both were answered."].join("\n"));
    await app.button("Start task").click();
    await app.link("Open").click();

    await expect(replies.first()).toHaveText("The word is marmalade.");
    await request("allowed.txt").getByRole("button", { name: "Allow", exact: true }).click();
    await request("denied.txt").getByRole("button", { name: "Deny", exact: true }).click();
    await expect(replies.last()).toHaveText("Both were answered.");
    await expect(app.status).toHaveText("Done");
    expect(readFileSync(join(muster.folder, "allowed.txt"), "utf8")).toBe("yes\n");
    expect(existsSync(join(muster.folder, "denied.txt"))).toBe(false);

    await app.followUp("recall: marmalade");
    await expect(replies.last()).toHaveText("I remember marmalade.");
    await expect(app.status).toHaveText("Done");

    // This reply never ends, so its words can show only by being streamed.
    await app.followUp("slow: Words arrive one at a time and never stop\nstall");
    await expect(replies.last()).toContainText("Words arrive one at a time");
    await expect(page.getByText("Joins the turn in progress")).toBeVisible();
    await app.button("Stop").click();
    await expect(app.status).toHaveText("Cancelled");
    await expect(app.transcript.getByText("Stopped", { exact: true })).toBeVisible();
  });
}

test("a real agent's edit shows as a diff and its question as a form", async ({ app, page, muster, clis }) => {
  const [project, agent] = [await muster.addProject(), await muster.addAgent(clis.claude)];
  const script = ["write: notes.txt | one\\ntwo\\n", "edit: notes.txt | two | three", "ask: Which one? | Red | Blue"];
  const prompt = [...script, "echo"].join("\n");
  const task = await muster.api("/tasks", { project_id: project.id, agent_id: agent.id, prompt });
  await app.open(`/tasks/${task.id}`);

  await expect(page.locator('[data-change="removed"]')).toHaveText(["two"]);
  await expect(page.locator('[data-change="added"]').last()).toHaveText("three");
  app.expectRefusal(400);
  await app.button("Send answer").click();
  await expect(page.getByRole("alert")).toHaveText(/needs an answer/);
  await page.getByRole("radio", { name: /Blue/ }).check();
  await app.button("Send answer").click();
  await expect(app.transcript.locator(".prose").last()).toContainText("Blue");
});

test("a failed check is fixed, a comment is answered, and the work merges", async ({
  app,
  page,
  muster,
  clis,
  repository,
}) => {
  // The scripted model plays the steps in what it is told, so the check's output and the comment direct it.
  const check = "grep -q Hello greeting.txt || { echo 'edit: greeting.txt | Helo | Hello'; exit 1; }; echo all good";
  repository.commit({ "check.sh": check });
  await muster.addProject({ check_command: "sh check.sh", setup_command: "echo ready" });
  await muster.addAgent({ permissions: "edit", ...clis.claude });
  await app.open("/?new");
  await app.field("Prompt").fill("Add a greeting\n\nwrite: greeting.txt | Helo");
  await app.button("Start task").click();
  await app.link("Open").click();

  await expect(app.status).toHaveText("Checks passed");
  const commands = app.transcript.locator("summary").filter({ hasText: /Setup|Check|Asked/ });
  await expect(commands).toHaveText([/echo ready\s*Succeeded/, /sh check.sh\s*Failed/, /fix the check/, /Passed/]);
  await app.tab("Checks").click();
  await expect(app.lane("Log")).toContainText("all good");
  await page.getByRole("link", { name: /^Failed/ }).click();
  await expect(app.lane("Log")).toContainText("The command failed");

  await app.tab("Changes").click();
  await app.comment("added line 1", "Name the world.\nedit: greeting.txt | Hello | Hello, world");
  await app.button("Request changes 1").click();
  await app.button("Send review").click();
  await expect(app.file("greeting.txt").locator("[data-change=added]")).toHaveText("Hello, world");
  await expect(app.status).toHaveText("Checks passed");
  await expect(page.getByText("Live", { exact: true })).toHaveCount(0);

  await app.button("Merge").click();
  await app.field("Commit message").fill("Greet the world");
  await app.button("Squash and merge").click();
  await expect(app.status).toHaveText("Merged into main");
  expect(repository.git("log", "--format=%s", "-1", "main")).toBe("Greet the world");
  expect(repository.git("show", "main:greeting.txt")).toBe("Hello, world");
  await app.link("Board").click();
  await expect(app.card("Add a greeting")).toContainText("Merged into main");
});
