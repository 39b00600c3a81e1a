-- The journal's write path. Its entries are typed in libs/store/journal/entry.ts.
-- It is a function so that heads are locked in the caller's order, each read sees a fresh snapshot, and an entry pays
-- only for the parts that it uses.

-- The rows that hold the events in (after, up_to], cut after the one that passes max_bytes.
CREATE FUNCTION journal_page(of_tenant text, of_session bigint, after integer, up_to integer, max_bytes integer)
RETURNS text LANGUAGE sql STABLE AS $$
  SELECT string_agg(seq || E'\n' || time || E'\n' || body, E'\x1E' ORDER BY seq)
  FROM (
    SELECT seq, time, body, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS bytes_before
    FROM events
    WHERE tenant = of_tenant AND session_key = of_session AND seq > after
      AND seq <= (SELECT min(seq) FROM events WHERE tenant = of_tenant AND session_key = of_session AND seq >= up_to)
  ) page
  WHERE bytes_before < max_bytes
$$;

-- The rows that an append's events imply, written in their commit.
CREATE FUNCTION journal_effects(of_tenant text, of_session bigint, effects jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  one text;
  news jsonb;
  changed timestamptz(3);
BEGIN
  IF effects ? 'consumed' THEN
    DELETE FROM inbox WHERE tenant = of_tenant AND session_key = of_session
      AND position = ANY (ARRAY(SELECT jsonb_array_elements(effects->'consumed')::integer));
  END IF;
  IF effects ? 'placedRuns' THEN
    INSERT INTO runs (tenant, id, session_key, first_seq, joined)
    SELECT of_tenant, id, of_session, seq, joined
    FROM jsonb_to_recordset(effects->'placedRuns') AS placed (id text, seq integer, joined text)
    ON CONFLICT (tenant, id) DO UPDATE SET first_seq = excluded.first_seq, joined = excluded.joined;
  END IF;
  IF effects ? 'statuses' THEN
    FOR i IN 0 .. jsonb_array_length(effects->'statuses') - 1 LOOP
      news := effects->'statuses'->i;
      changed := to_timestamp((news->'time')::float8);
      UPDATE runs SET status = news->>'status', rare_status = nullif(news->>'status', 'completed'), changed_at = changed,
        late_at = CASE WHEN status IS NOT NULL OR late_at IS NOT NULL OR changed - changed_at NOT BETWEEN '0' AND '1 min' THEN changed END
      WHERE tenant = of_tenant AND id = news->>'id';
    END LOOP;
  END IF;
  IF effects ? 'pauses' THEN
    INSERT INTO pauses (tenant, id, session_key, run_id, user_id, answerer, body, expires_at)
    SELECT of_tenant, id, of_session, "runId", "userId", answerer, body, to_timestamp("expiresAt")
    FROM jsonb_to_recordset(effects->'pauses')
      AS pause (id text, "runId" text, "userId" text, answerer text, body text, "expiresAt" float8);
  END IF;
  IF effects ? 'closedPauses' THEN
    -- One at a time: a plan for `id = ANY (…)` that was made while the table was small reads all of the tenant's rows.
    FOR one IN SELECT jsonb_array_elements_text(effects->'closedPauses') LOOP
      UPDATE pauses SET open = false WHERE tenant = of_tenant AND id = one;
    END LOOP;
  END IF;
  IF effects ? 'tasks' THEN
    INSERT INTO tasks (tenant, id, session_key, status, background, spec, wake_at, detach_at)
    SELECT of_tenant, id, of_session,
      CASE mode WHEN 'awaiting_approval' THEN mode ELSE 'queued' END, mode <> 'foreground', spec,
      CASE WHEN mode <> 'awaiting_approval' THEN clock_timestamp() END, now() + "detachAfterMs" * interval '1 ms'
    FROM jsonb_to_recordset(effects->'tasks') AS task (id text, mode text, spec text, "detachAfterMs" integer);
  END IF;
  IF effects ? 'stoppedTasks' THEN
    FOR one IN SELECT jsonb_array_elements_text(effects->'stoppedTasks') LOOP
      UPDATE tasks SET status = 'cancelled', token = NULL, wake_at = NULL, detach_at = NULL
      WHERE tenant = of_tenant AND id = one AND status IN ('queued', 'running');
    END LOOP;
  END IF;
END
$$;

-- Ends a task that is still open, and posts its result. The caller has locked the session's head.
CREATE FUNCTION journal_task_end(of_tenant text, of_session bigint, entry jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  is_background boolean;
  place integer;
BEGIN
  UPDATE tasks SET status = entry->>'status', result = entry->>'result', token = NULL, wake_at = NULL, detach_at = NULL
  WHERE tenant = of_tenant AND id = entry->>'taskId' AND status IN ('awaiting_approval', 'queued', 'running')
    AND (NOT entry ? 'token' OR token = entry->>'token')
  RETURNING background INTO is_background;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  IF NOT entry ? 'token' THEN
    -- A task that awaits approval has its pause's id.
    UPDATE pauses SET open = false WHERE tenant = of_tenant AND id = entry->>'taskId';
  END IF;
  UPDATE session_heads SET inbox = inbox + 1, wake_at = CASE WHEN token IS NULL THEN least(wake_at, now()) ELSE wake_at END
  WHERE tenant = of_tenant AND session_key = of_session RETURNING inbox INTO place;
  INSERT INTO inbox VALUES (of_tenant, of_session, place,
    format('{"background":%s,"result":%s,%s', is_background::text, entry->>'result', substr(entry->>'item', 2)));
  RETURN true;
END
$$;

-- One row for each entry, in order. `bodies` holds the bodies of all entries' rows of events.
-- Plans are fixed to index scans: one made while a table was empty would otherwise scan it for ever after.
CREATE FUNCTION journal_commit(entries jsonb, bodies text, lease interval)
RETURNS TABLE (accepted boolean, head_key bigint, head_seq integer, head_inbox integer, head_takeovers integer,
               head_floor integer, head_token text, state_json text, history text)
LANGUAGE plpgsql
SET lock_timeout = '500ms' SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  entry jsonb;
  op text;
  of_tenant text;
  added integer;
  known integer;
  row_bodies text[] := string_to_array(bodies, E'\x1E');
  row_count integer;
  rows_before integer := 0;
  new_events events[] := '{}';
  new_state state[] := '{}';
  change state;
BEGIN
  FOR i IN 0 .. jsonb_array_length(entries) - 1 LOOP
    entry := entries->i;
    op := entry->>'op';
    of_tenant := entry->>'tenant';
    head_key := entry->>'key';
    added := entry->'added';
    row_count := jsonb_array_length(entry->'ends');
    head_token := NULL;
    state_json := NULL;
    history := NULL;

    IF op = 'append' THEN
      -- The lease is let go only if the writer has seen all that is in the inbox.
      UPDATE session_heads SET
        seq = seq + added,
        run_id = entry->>'runId',
        waiting = entry ? 'waiting',
        floor = coalesce((entry->'floor')::integer, floor),
        takeovers = CASE WHEN entry ? 'progress' THEN 0 ELSE takeovers END,
        token = CASE WHEN entry ? 'handOver' OR inbox = (entry->'releaseAt')::integer THEN NULL ELSE token END,
        wake_at = CASE
          WHEN entry ? 'handOver' THEN now()
          WHEN inbox = (entry->'releaseAt')::integer THEN to_timestamp((entry->'wakeAt')::float8)
          ELSE wake_at END
      WHERE tenant = of_tenant AND session_key = head_key AND token = entry->>'token' AND seq = (entry->'seq')::integer
      RETURNING seq, inbox INTO head_seq, head_inbox;
      accepted := FOUND;
      IF NOT accepted THEN
        -- A repeat of an append whose reply was lost: it is in, and is not written again.
        SELECT seq, inbox INTO head_seq, head_inbox FROM session_heads
        WHERE tenant = of_tenant AND session_key = head_key AND token = entry->>'token'
          AND seq = (entry->'seq')::integer + added AND NOT entry ?| ARRAY['handOver', 'releaseAt'];
        accepted := FOUND;
        rows_before := rows_before + row_count;
        RETURN NEXT;
        CONTINUE;
      END IF;
      IF entry ? 'effects' THEN
        PERFORM journal_effects(of_tenant, head_key, entry->'effects');
      END IF;

    ELSIF op = 'start' THEN
      accepted := true;
      IF entry ? 'idempotencyKey' THEN
        PERFORM FROM session_heads WHERE tenant = of_tenant AND session_key = head_key FOR UPDATE;
        accepted := NOT EXISTS (
          SELECT FROM runs WHERE tenant = of_tenant AND session_key = head_key AND idempotency_key = entry->>'idempotencyKey');
      END IF;
      IF accepted THEN
        UPDATE session_heads
        SET seq = seq + added, run_id = entry->>'runId', token = entry->>'token', wake_at = now() + lease, takeovers = 0
        WHERE tenant = of_tenant AND session_key = head_key AND run_id IS NULL AND wake_at IS NULL
        RETURNING seq, inbox, takeovers, floor INTO head_seq, head_inbox, head_takeovers, head_floor;
        accepted := FOUND;
      END IF;
      IF accepted THEN
        -- The time of its first event is that of its id, by the same clock.
        INSERT INTO runs (tenant, id, session_key, first_seq, idempotency_key, request_hash, changed_at, rare_status, late_at)
        VALUES (of_tenant, entry->>'runId', head_key, head_seq - added + 1, entry->>'idempotencyKey', entry->>'requestHash',
          to_timestamp((entry->'times'->0)::float8), NULL, NULL);
      END IF;

    ELSIF op = 'claim' THEN
      UPDATE session_heads
      SET takeovers = takeovers + (token IS NOT NULL)::integer, token = entry->>'token', wake_at = now() + lease
      WHERE tenant = of_tenant AND session_key = head_key
        AND (wake_at <= clock_timestamp() OR token IN (entry->>'lostToken', entry->>'token'))
      RETURNING seq, inbox, takeovers, floor INTO head_seq, head_inbox, head_takeovers, head_floor;
      accepted := FOUND;

    ELSIF op = 'endTask' THEN
      SELECT token INTO head_token FROM session_heads WHERE tenant = of_tenant AND session_key = head_key FOR UPDATE;
      accepted := FOUND;
      IF accepted THEN
        accepted := journal_task_end(of_tenant, head_key, entry);
      END IF;

    ELSE
      INSERT INTO sessions (tenant, id, app_name, user_id, initial_state)
      VALUES (of_tenant, entry->>'id', entry->>'appName', entry->>'userId', entry->>'initialState')
      ON CONFLICT DO NOTHING RETURNING key INTO head_key;
      accepted := FOUND;
      IF accepted THEN
        INSERT INTO session_heads (tenant, session_key) VALUES (of_tenant, head_key);
      END IF;
    END IF;

    IF accepted THEN
      FOR n IN 0 .. row_count - 1 LOOP
        new_events := new_events || ROW(of_tenant, head_key, (entry->'times'->n)::float8,
          head_seq - added + (entry->'ends'->n)::integer, row_bodies[rows_before + n + 1])::events;
      END LOOP;
      IF entry ? 'state' THEN
        new_state := new_state || ARRAY(
          SELECT ROW(of_tenant, coalesce(owner, head_key::text), name, value)::state
          FROM jsonb_to_recordset(entry->'state') AS written (owner text, name text, value text));
      END IF;
      IF entry ? 'known' THEN
        known := greatest((entry->'known')::integer, head_floor);
        SELECT string_agg(to_json(name) || ':' || value, ',') INTO state_json FROM state
        WHERE tenant = of_tenant AND owner = ANY (ARRAY[head_key::text, entry->>'userOwner', entry->>'appOwner']);
        IF known < head_seq - added THEN
          history := journal_page(of_tenant, head_key, known, least(head_seq - added, known + 500), 262144);
        END IF;
      END IF;
    END IF;
    rows_before := rows_before + row_count;
    RETURN NEXT;
  END LOOP;

  IF cardinality(new_events) > 0 THEN
    INSERT INTO events SELECT * FROM unnest(new_events);
  END IF;
  -- Sessions share user and app keys, so these are locked last and in one order.
  IF cardinality(new_state) > 0 THEN
    FOR change IN
      SELECT tenant, owner, name, value FROM unnest(new_state) WITH ORDINALITY ORDER BY tenant, owner, name, ordinality
    LOOP
      IF change.value = 'null' THEN
        DELETE FROM state WHERE tenant = change.tenant AND owner = change.owner AND name = change.name;
      ELSE
        INSERT INTO state VALUES (change.*) ON CONFLICT (tenant, owner, name) DO UPDATE SET value = excluded.value;
      END IF;
    END LOOP;
  END IF;
END
$$;

-- The tasks that need a job now: due ones, as far as the tenant's share has room, and those whose offer or lease ran out.
CREATE FUNCTION tasks_admit(of_tenant text, share integer, lease interval)
RETURNS TABLE (task_id text, task_attempts integer)
LANGUAGE plpgsql
SET lock_timeout = '5s' SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  due text;
BEGIN
  -- An offer that a crash undoes is made again, so this commit need not wait for the disk. The task's claim does.
  SET LOCAL synchronous_commit = off;
  -- Two processes that count at the same time would both fill the share.
  PERFORM pg_advisory_xact_lock(1, hashtext(of_tenant));
  FOR due IN
    WITH lapsed AS (SELECT id FROM tasks WHERE tenant = of_tenant AND admitted AND wake_at <= now() FOR UPDATE SKIP LOCKED),
    fresh AS (
      SELECT id FROM tasks WHERE tenant = of_tenant AND NOT admitted AND wake_at <= now() ORDER BY wake_at
      LIMIT (SELECT greatest(0, share - count(*)) FROM tasks WHERE tenant = of_tenant AND admitted AND wake_at IS NOT NULL)
      FOR UPDATE SKIP LOCKED)
    SELECT * FROM lapsed UNION ALL SELECT * FROM fresh
  LOOP
    RETURN QUERY UPDATE tasks SET admitted = true, token = NULL, wake_at = now() + lease
    WHERE tenant = of_tenant AND id = due RETURNING id, attempts;
  END LOOP;
END
$$;

-- Takes an offered task. `was_cut`: an earlier attempt began and never reported.
CREATE FUNCTION tasks_claim(of_tenant text, of_task text, new_token text, lease interval)
RETURNS TABLE (task_spec text, task_edited_args text, task_attempts integer, was_cut boolean, session json)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  is_offered boolean;
BEGIN
  -- Only the key is in the conditions, so that no plan can prefer another index.
  SELECT token IS NULL AND admitted AND wake_at IS NOT NULL, status = 'running' INTO is_offered, was_cut
  FROM tasks WHERE tenant = of_tenant AND id = of_task FOR UPDATE;
  IF is_offered THEN
    RETURN QUERY UPDATE tasks SET status = 'running', token = new_token, attempts = attempts + 1, wake_at = now() + lease
    WHERE tenant = of_tenant AND id = of_task
    RETURNING spec, edited_args, attempts, was_cut, (
      SELECT json_build_object('tenant', tenant, 'id', id, 'key', key::text, 'appName', app_name, 'userId', user_id)
      FROM sessions WHERE tenant = of_tenant AND key = tasks.session_key);
  END IF;
END
$$;
