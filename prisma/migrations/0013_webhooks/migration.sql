CREATE TABLE webhooks (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  origin text NOT NULL,
  sealed_url text NOT NULL,
  events text[],
  agents text[],
  paused boolean NOT NULL,
  sealed text NOT NULL,
  logged bigint NOT NULL DEFAULT 0,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE webhook_deliveries (
  tenant text COLLATE "C" NOT NULL,
  webhook text COLLATE "C" NOT NULL,
  position bigint NOT NULL,
  body text NOT NULL,
  PRIMARY KEY (tenant, webhook, position),
  FOREIGN KEY (tenant, webhook) REFERENCES webhooks ON DELETE CASCADE ON UPDATE CASCADE
);

ALTER TABLE outbox ALTER sealed DROP NOT NULL;

-- In the commit of the event. journal_commit adds its events last, so the cursor lands just before them.
-- A tenant without webhooks pays for one look at an index. A WHEN clause would cost more: each UPDATE compiles it.
CREATE FUNCTION webhooks_wake() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.status IN ('queued', 'running') THEN
    RETURN NULL;
  END IF;
  PERFORM FROM webhooks WHERE tenant = NEW.tenant LIMIT 1;
  IF FOUND THEN
    INSERT INTO outbox (tenant, run_id, kind, id, cursor)
    SELECT NEW.tenant, NEW.id, 'webhook', webhooks.id,
      (SELECT coalesce(max(seq), 0) FROM events WHERE tenant = NEW.tenant AND session_key = NEW.session_key)
    FROM webhooks
    WHERE tenant = NEW.tenant AND NOT paused
      AND CASE NEW.status WHEN 'waiting' THEN 'run.waiting' ELSE 'run.finished' END = ANY (events)
      AND (agents IS NULL OR (SELECT app_name FROM sessions WHERE tenant = NEW.tenant AND key = NEW.session_key) = ANY (agents))
    ON CONFLICT (tenant, run_id, kind, id) DO UPDATE
    SET changes = outbox.changes + 1, due_at = coalesce(outbox.due_at, now());
  END IF;
  RETURN NULL;
END
$$;
CREATE TRIGGER webhooks_wake AFTER UPDATE OF status ON runs FOR EACH ROW EXECUTE FUNCTION webhooks_wake();
