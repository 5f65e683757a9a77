-- Trigrams find parts of identifiers, and words in scripts that have no spaces. `rowid` is named as in SQLite.
CREATE EXTENSION IF NOT EXISTS pg_trgm;
CREATE TABLE task_search (rowid BIGINT PRIMARY KEY REFERENCES tasks ON DELETE CASCADE, body TEXT NOT NULL);
CREATE INDEX task_search_by_trigram ON task_search USING gin (body gin_trgm_ops);

CREATE FUNCTION count_task() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        UPDATE task_counts SET total = total - 1
        WHERE project_id = old.project_id AND agent_id = old.agent_id AND lane = old.lane;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO task_counts VALUES (new.project_id, new.agent_id, new.lane, 1)
        ON CONFLICT (project_id, agent_id, lane) DO UPDATE SET total = task_counts.total + 1;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER task_counted AFTER INSERT OR DELETE OR UPDATE OF project_id, agent_id, lane ON tasks
FOR EACH ROW EXECUTE FUNCTION count_task();
