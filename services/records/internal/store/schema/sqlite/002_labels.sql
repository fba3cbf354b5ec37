-- An index of session_record.labels. Triggers keep it, so it is right whichever version writes a record.
CREATE TABLE session_label (
  tenant     TEXT NOT NULL,
  name       TEXT NOT NULL,
  value      TEXT NOT NULL,
  session_id TEXT NOT NULL,
  PRIMARY KEY (tenant, name, value, session_id)
) STRICT, WITHOUT ROWID;

INSERT INTO session_label
SELECT tenant, label.key, label.value, session_id FROM session_record, json_each(nullif(labels, '')) AS label;

CREATE TRIGGER session_label_insert AFTER INSERT ON session_record WHEN new.labels <> '' BEGIN
  INSERT INTO session_label SELECT new.tenant, key, value, new.session_id FROM json_each(new.labels);
END;

CREATE TRIGGER session_label_update AFTER UPDATE OF labels ON session_record WHEN new.labels <> old.labels BEGIN
  DELETE FROM session_label WHERE tenant = old.tenant AND session_id = old.session_id
    AND (name, value) IN (SELECT key, value FROM json_each(nullif(old.labels, '')));
  INSERT INTO session_label SELECT new.tenant, key, value, new.session_id FROM json_each(nullif(new.labels, ''));
END;
