import { join } from "node:path";
import { binary } from "../support/process.ts";
import { script } from "../support/script.ts";
import { expect, test } from "../support/test.ts";

test("the first-run guide leads from nothing to a result", async ({ app, page, muster }) => {
  await app.open("/");
  await app.link("Choose a folder").click();
  await expect(page.getByText("Adding a project means trusting it")).toBeVisible();
  await app.button("Browse").click();
  await app.button("shop").click();
  await expect(app.dialog.locator("code")).toHaveText(muster.folder);
  await app.button("Choose this folder").click();
  await app.button("Trust and add").click();

  await app.link("Add an agent").click();
  await app.field("Name").fill("Builder");
  await page.getByText("Command, environment and limit").click();
  await app.field("Command").fill(binary("scripted-agent"));
  await app.button("Create agent").click();
  await expect(page.getByText("Ready", { exact: true })).toBeVisible();

  await app.link("Board").click();
  await app.link("Write the first task").click();
  await app.field("Prompt").fill(script.say("Hello there."));
  await app.field("Prompt").press("Control+Enter");
  await app.titlesIn("Done").click();
  await expect(app.transcript.locator(".prose")).toHaveText("Hello there.");
});

test("a project's bad input is shown at its field, and what was typed stays", async ({ app, page, muster }) => {
  app.expectRefusal(400);
  await app.open("/projects/new");
  await app.field("Folder").fill(join(muster.home, "missing"));
  await app.field("Name").fill("Shop");
  await app.button("Trust and add").click();
  await app.expectErrorAt("Folder", /missing/);

  await app.field("Folder").fill("~/shop");
  await app.field("Allow rules").fill("cargo test; other");
  await app.button("Trust and add").click();
  await app.expectErrorAt("Allow rules", /cargo test; other/);
  await app.field("Allow rules").fill("cargo test *");
  await app.field("Tasks at once").fill("two");
  await app.button("Trust and add").click();
  await app.expectErrorAt("Tasks at once", /whole number/);
  await expect(app.field("Name")).toHaveValue("Shop");

  await app.field("Tasks at once").fill("2");
  await app.button("Trust and add").click();
  await expect(page.getByText("Welcome to Muster")).toBeVisible();
  await app.link("Projects").click();
  await expect(page.getByRole("listitem")).toContainText("1 allow rule · 2 tasks at a time");
  await app.link("Edit").click();
  await app.button("Delete project").click();
  await app.button("Delete").click();
  await expect(page.getByText("No projects yet")).toBeVisible();
});

test("an agent is tested, edited and deleted, and its history stays", async ({ app, page, muster }) => {
  await muster.finishedTask(script.say("Done."), { title: "History" });
  await app.open("/agents");
  await app.button("Test").click();
  await expect(app.status).toHaveText("Succeeded");

  await page.goBack();
  await app.link("Edit").click();
  await page.getByRole("radio", { name: /Full access/ }).check();
  await expect(page.getByText("can do all that your account can")).toBeVisible();
  await page.getByText("Command, environment and limit").click();
  await app.field("Command").fill("/nowhere/claude");
  await app.button("Add variable").click();
  await app.field("Variable name").fill("SHOP_API_KEY");
  await app.field("Variable value").fill("made-up-secret-value");
  await app.button("Save").click();
  await expect(page.getByRole("listitem")).toContainText(/Not installed.*Full access.*\/nowhere\/claude/s);

  const response = await app.open("/agents/1");
  expect(await response?.text()).not.toContain("made-up-secret-value");
  await expect(app.field("Variable name")).toHaveValue("SHOP_API_KEY");
  await page.getByRole("radio", { name: "Kimi", exact: true }).check();
  await expect(page.getByRole("radio", { name: /Ask first.*without asking/ })).toBeDisabled();
  await app.button("Delete agent").click();
  await app.button("Delete").click();
  await expect(page.getByText("No agents yet")).toBeVisible();
  await app.link("Board").click();
  await expect(app.card("History")).toContainText("builder");
});

test("limits are saved, a token works until revoked, and the theme is kept", async ({ app, page, muster }) => {
  await app.open("/settings");
  app.expectRefusal(400);
  await app.field("Runs at once").fill("0");
  await app.button("Save").click();
  await app.expectErrorAt("Runs at once", /1/);
  await app.field("Runs at once").fill("7");
  await app.button("Save").click();
  await expect(page.getByText("Settings saved")).toBeVisible();

  await app.field("Token name").fill("nightly");
  await app.button("Create token").click();
  const headers = { authorization: `Bearer ${await page.locator("code.select-all").textContent()}` };
  const answer = async () => (await fetch(`${muster.url}/api/v1/tasks`, { headers })).status;
  expect(await answer()).toBe(200);
  await app.button("Revoke nightly").click();
  await app.button("Revoke").click();
  await expect.poll(answer).toBe(401);

  await page.getByRole("radio", { name: "Dark" }).check();
  await app.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(app.field("Runs at once")).toHaveValue("7");
});

test("search finds a task by its result, from the palette and on its page", async ({ app, page, muster }) => {
  const id = await muster.finishedTask(script.say("The zeppelin has landed."), { title: "Airship" });
  await muster.addTask("Unrelated", { backlog: true });
  await app.open("/");
  await page.keyboard.press("?");
  await expect(app.dialog).toContainText("New task");
  await page.keyboard.press("Escape");
  await expect(app.dialog).toHaveCount(0);

  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill("zeppelin");
  await expect(page.getByRole("option")).toHaveText([/Airship/, /All results/]);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`${muster.url}/tasks/${id}`);

  await app.open("/search?q=ZEPPELIN");
  await expect(page.locator("mark")).toHaveText(["zeppelin"]);
  await app.field("Search for").fill("#2");
  await app.field("Search for").press("Enter");
  await expect(page.locator(".card-title")).toHaveText(["Unrelated"]);
});
