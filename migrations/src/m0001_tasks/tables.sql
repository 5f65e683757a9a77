-- Times are UTC microseconds. Long texts come last in their rows, because SQLite reads a row from the front.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE users (id {ID}, name TEXT NOT NULL, role TEXT NOT NULL, created_at BIGINT NOT NULL);

CREATE TABLE tokens (
    id {ID},
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    used_at BIGINT,
    expires_at BIGINT
);

CREATE TABLE changes (
    id {ID},
    user_id BIGINT NOT NULL REFERENCES users,
    action TEXT NOT NULL,
    subject_id BIGINT NOT NULL,
    at BIGINT NOT NULL
);

CREATE TABLE machines (id {ID}, key TEXT NOT NULL UNIQUE, created_at BIGINT NOT NULL);

CREATE TABLE projects (
    id {ID},
    machine_id BIGINT NOT NULL REFERENCES machines,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    max_runs BIGINT NOT NULL,
    changed_config TEXT,
    base_branch TEXT,
    max_worktree_runs BIGINT,
    max_check_fixes BIGINT NOT NULL,
    auto_merge BOOLEAN NOT NULL,
    setup_command TEXT,
    check_command TEXT,
    copy_files TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    allow_rules TEXT NOT NULL
);

CREATE TABLE project_members (
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    project_id BIGINT NOT NULL REFERENCES projects ON DELETE CASCADE,
    PRIMARY KEY (user_id, project_id)
);

CREATE TABLE agents (
    id {ID},
    handle TEXT NOT NULL,
    name TEXT NOT NULL,
    backend TEXT NOT NULL,
    command TEXT,
    args TEXT NOT NULL,
    model TEXT,
    permissions TEXT NOT NULL,
    home_project_id BIGINT REFERENCES projects ON DELETE SET NULL,
    max_runs BIGINT,
    created_at BIGINT NOT NULL,
    deleted_at BIGINT,
    sealed_env TEXT NOT NULL,
    description TEXT NOT NULL,
    role TEXT NOT NULL
);
CREATE UNIQUE INDEX agents_by_handle ON agents (handle) WHERE deleted_at IS NULL;

CREATE TABLE tasks (
    id {ID},
    project_id BIGINT NOT NULL REFERENCES projects ON DELETE CASCADE,
    agent_id BIGINT NOT NULL REFERENCES agents,
    status TEXT NOT NULL,
    lane TEXT NOT NULL,
    position BIGINT NOT NULL,
    in_inbox BOOLEAN NOT NULL,
    in_folder BOOLEAN NOT NULL,
    conversation_id BIGINT,
    start_at BIGINT,
    created_by BIGINT NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    title TEXT NOT NULL,
    tags TEXT NOT NULL,
    usage TEXT,
    review TEXT NOT NULL,
    error TEXT,
    attachment_ids TEXT NOT NULL,
    allow_rules TEXT NOT NULL,
    prompt TEXT NOT NULL,
    result TEXT
);
CREATE INDEX tasks_by_lane ON tasks (lane, position, id);
CREATE INDEX tasks_by_project ON tasks (project_id, lane, position, id);
CREATE INDEX tasks_by_agent ON tasks (agent_id, lane, position, id);
CREATE INDEX tasks_in_inbox ON tasks (position, project_id) WHERE in_inbox;

-- Kept by triggers, so that a column's total costs the same however many tasks there are.
CREATE TABLE task_counts (
    project_id BIGINT NOT NULL,
    agent_id BIGINT NOT NULL,
    lane TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (project_id, agent_id, lane)
);

CREATE TABLE task_tags (
    tag TEXT NOT NULL,
    task_id BIGINT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (tag, task_id)
);
CREATE INDEX task_tags_by_task ON task_tags (task_id);

CREATE TABLE workspaces (
    task_id BIGINT PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    port BIGINT NOT NULL,
    ready BOOLEAN NOT NULL,
    removed_at BIGINT,
    looked_at BIGINT,
    kept_because TEXT,
    leftovers TEXT,
    changed_config TEXT,
    worktree TEXT NOT NULL
);
CREATE INDEX workspaces_on_disk ON workspaces (task_id, port) WHERE removed_at IS NULL;
CREATE INDEX workspaces_held ON workspaces (task_id) WHERE changed_config IS NOT NULL;

-- The merge queues. A row lasts until its merge has landed or been given up.
CREATE TABLE merges (
    id {ID},
    task_id BIGINT NOT NULL UNIQUE REFERENCES tasks ON DELETE CASCADE,
    project_id BIGINT NOT NULL,
    override_checks BOOLEAN NOT NULL,
    step TEXT,
    message TEXT NOT NULL
);

CREATE TABLE comments (
    id {ID},
    task_id BIGINT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    path TEXT NOT NULL,
    side TEXT NOT NULL,
    line BIGINT NOT NULL,
    created_by BIGINT NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    quote TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX comments_by_task ON comments (task_id);

CREATE TABLE conversations (
    id {ID},
    task_id BIGINT REFERENCES tasks ON DELETE CASCADE,
    agent_id BIGINT NOT NULL REFERENCES agents,
    backend TEXT NOT NULL,
    last_run_id BIGINT NOT NULL,
    session_id TEXT NOT NULL
);
CREATE INDEX conversations_by_task ON conversations (task_id);

CREATE TABLE runs (
    id {ID},
    key TEXT NOT NULL,
    task_id BIGINT REFERENCES tasks ON DELETE CASCADE,
    project_id BIGINT,
    agent_id BIGINT NOT NULL REFERENCES agents,
    machine_id BIGINT REFERENCES machines,
    backend TEXT,
    in_folder BOOLEAN NOT NULL,
    status TEXT NOT NULL,
    cause TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    position BIGINT NOT NULL,
    not_before BIGINT NOT NULL,
    cursor BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    finished_at BIGINT,
    commit_id TEXT,
    usage TEXT,
    failure TEXT,
    instruction TEXT,
    plan TEXT,
    result TEXT
);
CREATE INDEX runs_by_task ON runs (task_id, id);
CREATE INDEX runs_queue ON runs (status, position, id, not_before, project_id, in_folder, agent_id, task_id);
CREATE INDEX runs_due ON runs (status, not_before);
CREATE INDEX runs_live ON runs (id) WHERE started_at IS NOT NULL AND finished_at IS NULL;

-- A row packs the events that arrived together, as JSON lines, with the spool cursor that follows them.
CREATE TABLE events (
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    last_seq BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    cursor BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    activity TEXT,
    lines TEXT NOT NULL,
    PRIMARY KEY (run_id, last_seq)
);

-- The whole JSON of each event that `events` holds cut.
CREATE TABLE event_parts (
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    number BIGINT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (run_id, seq, number)
);

CREATE TABLE requests (
    id {ID},
    run_id BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    key TEXT NOT NULL,
    cut BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    closed_at BIGINT,
    answer TEXT,
    ask TEXT NOT NULL
);
CREATE INDEX requests_by_run ON requests (run_id, closed_at);
CREATE INDEX requests_unclosed ON requests (id) WHERE closed_at IS NULL;

CREATE TABLE messages (
    id {ID},
    task_id BIGINT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    run_id BIGINT,
    steered BOOLEAN NOT NULL,
    created_by BIGINT NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    attachment_ids TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX messages_by_task ON messages (task_id, id);

CREATE TABLE attachments (
    id {ID},
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    created_by BIGINT NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    data {BYTES} NOT NULL
);

CREATE TABLE attachment_uses (
    attachment_id BIGINT NOT NULL REFERENCES attachments,
    task_id BIGINT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (attachment_id, task_id)
);
CREATE INDEX attachment_uses_by_task ON attachment_uses (task_id);
