-- Trigrams find parts of identifiers, and words in scripts that have no spaces. The rowid is the task's id.
CREATE VIRTUAL TABLE task_search USING fts5 (body, tokenize = 'trigram');

CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    INSERT INTO task_counts VALUES (new.project_id, new.agent_id, new.lane, 1)
    ON CONFLICT DO UPDATE SET total = total + 1;
END;

CREATE TRIGGER task_moved AFTER UPDATE OF project_id, agent_id, lane ON tasks BEGIN
    UPDATE task_counts SET total = total - 1
    WHERE project_id = old.project_id AND agent_id = old.agent_id AND lane = old.lane;
    INSERT INTO task_counts VALUES (new.project_id, new.agent_id, new.lane, 1)
    ON CONFLICT DO UPDATE SET total = total + 1;
END;

CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
    UPDATE task_counts SET total = total - 1
    WHERE project_id = old.project_id AND agent_id = old.agent_id AND lane = old.lane;
    DELETE FROM task_search WHERE rowid = old.id;
END;
