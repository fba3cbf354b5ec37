-- An older server would leave the owner behind when it erases a record.
-- Where active_at is NULL, updated_at stands for it, so no row has to be rewritten.
ALTER TABLE session_record
  ADD COLUMN IF NOT EXISTS owner      text COLLATE "C" NOT NULL DEFAULT '',
  ADD COLUMN IF NOT EXISTS active_at  timestamptz,
  ADD COLUMN IF NOT EXISTS file_bytes bigint NOT NULL DEFAULT 0;

CREATE INDEX IF NOT EXISTS session_record_owner_idx ON session_record (tenant, owner, session_id COLLATE "C") WHERE owner <> '';
CREATE INDEX IF NOT EXISTS session_record_files_idx ON session_record (tenant, owner) WHERE file_bytes > 0;

-- The lists by recency. A record has a row with no owner, for its tenant's list, and another if it has an owner.
-- An index on session_record.active_at would instead make each turn's updates add an entry to all of that table's indexes.
CREATE TABLE IF NOT EXISTS session_activity (
  active_at  timestamptz NOT NULL,
  tenant     text COLLATE "C" NOT NULL,
  owner      text COLLATE "C" NOT NULL,
  session_id text COLLATE "C" NOT NULL,
  PRIMARY KEY (tenant, owner, active_at, session_id)
);

INSERT INTO session_activity (tenant, owner, active_at, session_id)
SELECT tenant COLLATE "C", '', coalesce(active_at, updated_at), session_id COLLATE "C" FROM session_record WHERE NOT erased ORDER BY 1, 3, 4
ON CONFLICT DO NOTHING;

-- Triggers keep the table, so it is right whichever program writes a record.
CREATE OR REPLACE FUNCTION session_activity_follow() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  -- A turn only moves its record, which one statement can do.
  IF NOT OLD.erased AND NOT NEW.erased AND OLD.owner = NEW.owner AND OLD.tenant = NEW.tenant THEN
    UPDATE session_activity SET active_at = coalesce(NEW.active_at, NEW.updated_at) WHERE tenant = OLD.tenant AND owner IN ('', OLD.owner)
      AND active_at = coalesce(OLD.active_at, OLD.updated_at) AND session_id = OLD.session_id;
    IF FOUND THEN
      RETURN NULL;
    END IF;
  END IF;
  IF NOT OLD.erased THEN
    DELETE FROM session_activity WHERE tenant = OLD.tenant AND owner IN ('', OLD.owner)
      AND active_at = coalesce(OLD.active_at, OLD.updated_at) AND session_id = OLD.session_id;
  END IF;
  IF NOT NEW.erased THEN
    INSERT INTO session_activity (tenant, owner, active_at, session_id)
    SELECT NEW.tenant, unnest(array_remove(ARRAY['', nullif(NEW.owner, '')], NULL)), coalesce(NEW.active_at, NEW.updated_at), NEW.session_id
    ON CONFLICT DO NOTHING; -- A restore may have loaded this table first.
  END IF;
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER session_activity_exists AFTER INSERT OR DELETE ON session_record
FOR EACH ROW EXECUTE FUNCTION session_activity_follow();

CREATE OR REPLACE TRIGGER session_activity_moves AFTER UPDATE ON session_record FOR EACH ROW
WHEN (coalesce(OLD.active_at, OLD.updated_at) <> coalesce(NEW.active_at, NEW.updated_at)
  OR OLD.erased <> NEW.erased OR OLD.owner <> NEW.owner OR OLD.tenant <> NEW.tenant)
EXECUTE FUNCTION session_activity_follow();
