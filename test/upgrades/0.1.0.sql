SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.index_entries(of_tenant text, corpus_name text, texts text[]) RETURNS TABLE(place bigint, corpus bigint, slot integer, terms text[])
    LANGUAGE sql
    SET jit TO 'off'
    AS $$
  WITH entry AS MATERIALIZED (
    SELECT place, stems.*
    FROM unnest(texts) WITH ORDINALITY given (words, place), LATERAL (
      SELECT coalesce(array_agg(term), '{}') AS terms, array_agg(count) AS counts, least(count(*), 2047) AS length
      FROM stems_of(words)) stems),
  owner AS (
    INSERT INTO corpora AS old (tenant, name, last_slot, entries, total_length)
    SELECT of_tenant, corpus_name, count(*), count(*), sum(length) FROM entry HAVING count(*) > 0
    ON CONFLICT (tenant, name) DO UPDATE SET last_slot = old.last_slot + excluded.entries,
      entries = old.entries + excluded.entries, total_length = old.total_length + excluded.total_length
    RETURNING key, last_slot),
  placed AS (SELECT entry.*, key, (last_slot - cardinality(texts) + place)::integer AS slot FROM entry, owner),
  posted AS (
    INSERT INTO postings AS old (tenant, corpus, term, block, list)
    SELECT of_tenant, key, term COLLATE "C", slot / 1024,
      string_agg(int4send(slot) || int2send((least(count, 15) * 2048 + length)::smallint), '')
    FROM placed, unnest(terms, counts) AS stem (term, count)
    GROUP BY 2, 3, 4
    ON CONFLICT (tenant, corpus, term, block) DO UPDATE SET list = old.list || excluded.list)
  SELECT place, key, slot, terms FROM placed
$$;
CREATE FUNCTION public.journal_commit(entries jsonb, bodies text, lease interval) RETURNS TABLE(accepted boolean, head_key bigint, head_seq integer, head_inbox integer, head_takeovers integer, head_floor integer, head_token text, state_json text, history text)
    LANGUAGE plpgsql
    SET lock_timeout TO '500ms'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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
CREATE FUNCTION public.journal_effects(of_tenant text, of_session bigint, effects jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.journal_page(of_tenant text, of_session bigint, after integer, up_to integer, max_bytes integer) RETURNS text
    LANGUAGE sql STABLE
    AS $$
  SELECT string_agg(seq || E'\n' || time || E'\n' || body, E'\x1E' ORDER BY seq)
  FROM (
    SELECT seq, time, body, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS bytes_before
    FROM events
    WHERE tenant = of_tenant AND session_key = of_session AND seq > after
      AND seq <= (SELECT min(seq) FROM events WHERE tenant = of_tenant AND session_key = of_session AND seq >= up_to)
  ) page
  WHERE bytes_before < max_bytes
$$;
CREATE FUNCTION public.journal_task_end(of_tenant text, of_session bigint, entry jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.outbox_wake() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE outbox SET changes = changes + 1, due_at = coalesce(due_at, now()) WHERE tenant = NEW.tenant AND run_id = NEW.id;
  RETURN NULL;
END
$$;
CREATE FUNCTION public.run_span(at timestamp with time zone, shift integer) RETURNS text
    LANGUAGE sql STABLE
    AS $$
  SELECT lpad(to_hex(greatest(0, ((date_part('epoch', at) * 1000)::bigint >> 16) + shift)), 8, '0')
$$;
CREATE FUNCTION public.settle_accounts(of_process text, report_serial integer, charges json, run_charges json, claims json, lease interval) RETURNS TABLE(spent_tokens double precision, spent_cost double precision, allowed_tokens double precision, allowed_cost double precision)
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
  claim record;
  held record;
BEGIN
  -- Processes take turns on a tenant. Tenants share 64 locks, which are taken in order.
  PERFORM pg_advisory_xact_lock(1801807212, bucket) FROM (
    SELECT hashtext(item->>'tenant') & 63 AS bucket FROM json_array_elements(charges) item
    UNION SELECT hashtext(item->>'tenant') & 63 FROM json_array_elements(claims) item ORDER BY 1) buckets;
  INSERT INTO usage_reports SELECT of_process, report_serial, now() WHERE report_serial IS NOT NULL
  ON CONFLICT (process) DO UPDATE SET serial = excluded.serial, made_at = now() WHERE usage_reports.serial < excluded.serial;
  IF FOUND THEN
    INSERT INTO usage AS u
    SELECT tenant, "userId", now() AT TIME ZONE 'UTC', agent, model, calls, "inputTokens", "outputTokens", "cacheReadTokens", round(cost, 12), "unpricedCalls"
    FROM json_to_recordset(charges) AS charge (tenant text, "userId" text, agent text, model text, calls bigint,
      "inputTokens" bigint, "outputTokens" bigint, "cacheReadTokens" bigint, cost numeric, "unpricedCalls" bigint)
    WHERE (SELECT true FROM tenants WHERE id = charge.tenant)
    ON CONFLICT (tenant, user_id, day, agent, model) DO UPDATE SET
      calls = u.calls + excluded.calls,
      input_tokens = u.input_tokens + excluded.input_tokens,
      output_tokens = u.output_tokens + excluded.output_tokens,
      cache_read_tokens = u.cache_read_tokens + excluded.cache_read_tokens,
      cost = u.cost + excluded.cost,
      unpriced_calls = u.unpriced_calls + excluded.unpriced_calls;
    INSERT INTO run_spending AS s
    SELECT tenant, "runId", tokens, round(cost, 12)
    FROM json_to_recordset(run_charges) AS charge (tenant text, "runId" text, tokens bigint, cost numeric)
    WHERE (SELECT true FROM runs WHERE tenant = charge.tenant AND id = charge."runId" FOR KEY SHARE)
    ON CONFLICT (tenant, run_id) DO UPDATE SET tokens = s.tokens + excluded.tokens, cost = s.cost + excluded.cost;
  END IF;
  FOR claim IN
    SELECT * FROM json_to_recordset(claims) AS (tenant text, "userId" text, "runId" text, "tokenLimit" float8, "costLimit" float8,
      "keptTokens" float8, "keptCost" float8, "wantedTokens" float8, "wantedCost" float8)
  LOOP
    IF claim."wantedTokens" IS NULL THEN
      DELETE FROM allowances
      WHERE tenant = claim.tenant AND user_id = claim."userId" AND run_id = claim."runId" AND process = of_process;
    ELSE
      SELECT * INTO spent_tokens, spent_cost FROM spent(claim.tenant, claim."userId", claim."runId");
      SELECT coalesce(sum(tokens), 0) AS tokens, coalesce(sum(cost), 0) AS cost INTO held FROM allowances
      WHERE tenant = claim.tenant AND user_id = claim."userId" AND run_id = claim."runId" AND process <> of_process AND expires_at > now();
      -- A limit that is null takes no part in least().
      allowed_tokens := greatest(claim."keptTokens", least(claim."wantedTokens", claim."tokenLimit" - spent_tokens - held.tokens));
      allowed_cost := greatest(claim."keptCost", least(claim."wantedCost", claim."costLimit" - spent_cost - held.cost));
      INSERT INTO allowances VALUES (claim.tenant, claim."userId", claim."runId", of_process, allowed_tokens, allowed_cost, clock_timestamp() + lease)
      ON CONFLICT (tenant, user_id, run_id, process) DO UPDATE
      SET tokens = excluded.tokens, cost = excluded.cost, expires_at = excluded.expires_at;
    END IF;
    RETURN NEXT;
  END LOOP;
END
$$;
CREATE FUNCTION public.spent(of_tenant text, of_user text, of_run text, OUT tokens double precision, OUT cost double precision) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
  today date := now() AT TIME ZONE 'UTC';
BEGIN
  IF of_run <> '' THEN
    SELECT coalesce(sum(s.tokens), 0), coalesce(sum(s.cost), 0) INTO tokens, cost
    FROM run_spending s WHERE tenant = of_tenant AND run_id = of_run;
  ELSE
    SELECT coalesce(sum(input_tokens + output_tokens) FILTER (WHERE day = today), 0), coalesce(sum(u.cost), 0) INTO tokens, cost
    FROM usage u WHERE tenant = of_tenant AND user_id = of_user AND day >= date_trunc('month', today)::date;
  END IF;
END
$$;
CREATE FUNCTION public.stems_of(words text) RETURNS TABLE(term text, count bigint)
    LANGUAGE sql STABLE
    AS $$
  SELECT stem COLLATE "C", count(*)
  FROM unnest(string_to_array(words, ' ')) word, unnest(ts_lexize('english_stem', word)) stem
  GROUP BY 1
$$;
CREATE FUNCTION public.tasks_admit(of_tenant text, share integer, lease interval) RETURNS TABLE(task_id text, task_attempts integer)
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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
CREATE FUNCTION public.tasks_claim(of_tenant text, of_task text, new_token text, lease interval) RETURNS TABLE(task_spec text, task_edited_args text, task_attempts integer, was_cut boolean, session json)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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
CREATE FUNCTION public.title_in(body text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
  found_at integer := strpos(E'\n' || body, E'\n{"author":"user"');
  piece text;
BEGIN
  IF found_at = 0 THEN
    RETURN NULL;
  END IF;
  body := split_part(substr(body, found_at), E'\n', 1);
  found_at := strpos(body, '"text":"');
  IF found_at = 0 THEN
    RETURN '';
  END IF;
  piece := substring(substr(body, found_at + 8, 200) FROM '^(?:[^"\\]|\\[^u]|\\u....)*');
  IF strpos(piece, '\') > 0 THEN
    piece := ('"' || regexp_replace(piece, '(\\\\)|\\u....', '\1', 'g') || '"')::json #>> '{}';
    piece := regexp_replace(piece, '\s+', ' ', 'g');
  END IF;
  RETURN btrim(left(piece, 120));
END
$$;
CREATE FUNCTION public.unindex_entries() RETURNS trigger
    LANGUAGE plpgsql
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
  part record;
  remaining integer;
BEGIN
  FOR part IN
    SELECT tenant, corpus, count(*) AS entries, sum(least(cardinality(terms), 2047)) AS length
    FROM gone GROUP BY 1, 2 ORDER BY 1, 2
  LOOP
    UPDATE corpora SET entries = entries - part.entries, total_length = total_length - part.length
    WHERE tenant = part.tenant AND key = part.corpus RETURNING entries INTO remaining;
    IF remaining = 0 THEN
      DELETE FROM postings WHERE tenant = part.tenant AND corpus = part.corpus;
      DELETE FROM corpora WHERE tenant = part.tenant AND key = part.corpus;
      CONTINUE;
    END IF;
    MERGE INTO postings USING (
      SELECT found.* FROM (
        SELECT term, slot / 1024 AS block, array_agg(int4send(slot)) AS slots
        FROM gone, unnest(terms) term WHERE tenant = part.tenant AND corpus = part.corpus GROUP BY 1, 2) touched,
      LATERAL (
        SELECT ctid AS address, (
          SELECT string_agg(substr(list, start, 6), '') FROM generate_series(1, length(list), 6) start
          WHERE substr(list, start, 4) <> ALL (slots)) AS kept
        FROM postings
        WHERE (tenant, corpus, term, block) = (part.tenant, part.corpus, touched.term, touched.block)
        OFFSET 0) found) rewritten
    ON postings.ctid = address
    WHEN MATCHED AND kept IS NULL THEN DELETE
    WHEN MATCHED THEN UPDATE SET list = kept;
  END LOOP;
  RETURN NULL;
END
$$;
CREATE FUNCTION public.webhooks_wake() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._prisma_migrations (
    id character varying(36) NOT NULL,
    checksum character varying(64) NOT NULL,
    finished_at timestamp with time zone,
    migration_name character varying(255) NOT NULL,
    logs text,
    rolled_back_at timestamp with time zone,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    applied_steps_count integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.agent_versions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    definition text NOT NULL,
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.agents (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    uses text[]
);
CREATE TABLE public.allowances (
    tenant text NOT NULL,
    user_id text NOT NULL,
    run_id text NOT NULL,
    process text NOT NULL,
    tokens double precision NOT NULL,
    cost double precision NOT NULL,
    expires_at timestamp(6) with time zone NOT NULL
);
CREATE TABLE public.api_keys (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    name text DEFAULT 'first'::text NOT NULL,
    scopes text[] DEFAULT ARRAY['manage'::text, 'run'::text, 'read'::text],
    created_by text COLLATE pg_catalog."C",
    expires_at timestamp(3) with time zone,
    replaced_by text COLLATE pg_catalog."C"
);
CREATE TABLE public.artifact_blobs (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
ALTER TABLE ONLY public.artifact_blobs ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE public.artifacts (
    tenant text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    mime_type text NOT NULL,
    size integer NOT NULL,
    blob text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.audit_entries (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    actor_kind text NOT NULL,
    actor_id text COLLATE pg_catalog."C",
    actor_name text,
    user_id text COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL COLLATE pg_catalog."C",
    done boolean NOT NULL,
    details text NOT NULL
);
CREATE SEQUENCE public.audit_entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_entries_id_seq OWNED BY public.audit_entries.id;
CREATE TABLE public.corpora (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    key bigint NOT NULL,
    last_slot integer NOT NULL,
    entries integer NOT NULL,
    total_length bigint NOT NULL
);
CREATE SEQUENCE public.corpora_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.corpora_key_seq OWNED BY public.corpora.key;
CREATE TABLE public.documents (
    tenant text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL,
    passages integer NOT NULL,
    summary text NOT NULL,
    text text NOT NULL,
    updated_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.erased_users (
    tenant text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    erased_at double precision NOT NULL
);
CREATE TABLE public.erasures (
    tenant text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    token text COLLATE pg_catalog."C",
    due_at timestamp(6) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.events (
    tenant text NOT NULL COLLATE pg_catalog."C",
    session_key bigint NOT NULL,
    "time" double precision NOT NULL,
    seq integer NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.inbox (
    tenant text NOT NULL COLLATE pg_catalog."C",
    session_key bigint NOT NULL,
    "position" integer NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.key_holders (
    id text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL,
    held text[],
    active text NOT NULL,
    expires_at timestamp(3) with time zone NOT NULL
);
CREATE TABLE public.loose_blobs (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    blob text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp(6) with time zone NOT NULL
);
CREATE SEQUENCE public.loose_blobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.loose_blobs_id_seq OWNED BY public.loose_blobs.id;
CREATE TABLE public.memories (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    app_name text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    corpus bigint NOT NULL,
    slot integer NOT NULL,
    terms text[] COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE SEQUENCE public.memories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.memories_id_seq OWNED BY public.memories.id;
CREATE TABLE public.outbox (
    tenant text NOT NULL COLLATE pg_catalog."C",
    run_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    sealed text,
    cursor integer NOT NULL,
    changes integer DEFAULT 1 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    token text COLLATE pg_catalog."C",
    due_at timestamp(6) with time zone DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE public.passages (
    tenant text NOT NULL COLLATE pg_catalog."C",
    corpus bigint NOT NULL,
    slot integer NOT NULL,
    collection text NOT NULL COLLATE pg_catalog."C",
    document_id text NOT NULL COLLATE pg_catalog."C",
    terms text[] COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.pauses (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    session_key bigint NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    answerer text NOT NULL,
    body text NOT NULL,
    open boolean DEFAULT true NOT NULL,
    expires_at timestamp(6) with time zone
);
CREATE SEQUENCE public.pauses_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.pauses_position_seq OWNED BY public.pauses."position";
CREATE TABLE public.postings (
    tenant text NOT NULL COLLATE pg_catalog."C",
    corpus bigint NOT NULL,
    term text NOT NULL COLLATE pg_catalog."C",
    block integer NOT NULL,
    list bytea NOT NULL
)
WITH (fillfactor='80');
ALTER TABLE ONLY public.postings ALTER COLUMN list SET STORAGE PLAIN;
CREATE TABLE public.providers (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    definition text NOT NULL
);
CREATE TABLE public.retained_sessions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    session_key bigint NOT NULL,
    active_at timestamp(6) with time zone NOT NULL
);
CREATE TABLE public.retention_cursors (
    tenant text NOT NULL COLLATE pg_catalog."C",
    last_key bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.run_spending (
    tenant text NOT NULL,
    run_id text NOT NULL,
    tokens bigint NOT NULL,
    cost numeric NOT NULL
);
CREATE TABLE public.runs (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    session_key bigint NOT NULL,
    first_seq integer,
    joined text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    request_hash text,
    status text,
    changed_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    rare_status text DEFAULT 'queued'::text COLLATE pg_catalog."C",
    late_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP,
    watched boolean DEFAULT false NOT NULL
);
CREATE TABLE public.schedules (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    spec text NOT NULL,
    paused boolean NOT NULL,
    next_at timestamp(3) with time zone,
    wake_at timestamp(6) with time zone,
    last_firing text,
    last_run_id text COLLATE pg_catalog."C",
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    updated_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.secrets (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    sealed text NOT NULL,
    updated_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.session_heads (
    tenant text NOT NULL COLLATE pg_catalog."C",
    session_key bigint NOT NULL,
    seq integer DEFAULT 0 NOT NULL,
    run_id text COLLATE pg_catalog."C",
    waiting boolean DEFAULT false NOT NULL,
    token text COLLATE pg_catalog."C",
    wake_at timestamp(6) with time zone,
    inbox integer DEFAULT 0 NOT NULL,
    takeovers integer DEFAULT 0 NOT NULL,
    floor integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.session_remains (
    tenant text NOT NULL COLLATE pg_catalog."C",
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    app_name text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.sessions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    key bigint NOT NULL,
    app_name text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    initial_state text NOT NULL,
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    title text
);
CREATE SEQUENCE public.sessions_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sessions_key_seq OWNED BY public.sessions.key;
CREATE TABLE public.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.sign_in_codes (
    tenant text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp(3) with time zone NOT NULL
);
CREATE TABLE public.skill_files (
    tenant text NOT NULL COLLATE pg_catalog."C",
    skill text NOT NULL COLLATE pg_catalog."C",
    path text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE public.skills (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    description text NOT NULL,
    digest text NOT NULL
);
CREATE TABLE public.state (
    tenant text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE public.tasks (
    tenant text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    session_key bigint NOT NULL,
    status text NOT NULL,
    background boolean NOT NULL,
    spec text NOT NULL,
    edited_args text,
    progress text,
    result text,
    attempts integer DEFAULT 0 NOT NULL,
    admitted boolean DEFAULT false NOT NULL,
    token text COLLATE pg_catalog."C",
    wake_at timestamp(6) with time zone,
    detach_at timestamp(6) with time zone,
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE SEQUENCE public.tasks_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tasks_position_seq OWNED BY public.tasks."position";
CREATE TABLE public.tenants (
    id text NOT NULL COLLATE pg_catalog."C",
    grants text NOT NULL,
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    budget text DEFAULT '{}'::text NOT NULL,
    limits text DEFAULT '{}'::text NOT NULL,
    settings text DEFAULT '{}'::text NOT NULL,
    suspended boolean DEFAULT false NOT NULL
);
CREATE TABLE public.usage (
    tenant text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    day date NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    model text NOT NULL COLLATE pg_catalog."C",
    calls bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cost numeric NOT NULL,
    unpriced_calls bigint NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE public.usage_reports (
    process text NOT NULL,
    serial integer NOT NULL,
    made_at timestamp(6) with time zone NOT NULL
);
CREATE TABLE public.webhook_deliveries (
    tenant text NOT NULL COLLATE pg_catalog."C",
    webhook text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.webhooks (
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL,
    sealed_url text NOT NULL,
    events text[],
    agents text[],
    paused boolean NOT NULL,
    sealed text NOT NULL,
    logged bigint DEFAULT 0 NOT NULL,
    created_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL,
    updated_at timestamp(3) with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
ALTER TABLE ONLY public.audit_entries ALTER COLUMN id SET DEFAULT nextval('public.audit_entries_id_seq'::regclass);
ALTER TABLE ONLY public.corpora ALTER COLUMN key SET DEFAULT nextval('public.corpora_key_seq'::regclass);
ALTER TABLE ONLY public.loose_blobs ALTER COLUMN id SET DEFAULT nextval('public.loose_blobs_id_seq'::regclass);
ALTER TABLE ONLY public.memories ALTER COLUMN id SET DEFAULT nextval('public.memories_id_seq'::regclass);
ALTER TABLE ONLY public.pauses ALTER COLUMN "position" SET DEFAULT nextval('public.pauses_position_seq'::regclass);
ALTER TABLE ONLY public.sessions ALTER COLUMN key SET DEFAULT nextval('public.sessions_key_seq'::regclass);
ALTER TABLE ONLY public.tasks ALTER COLUMN "position" SET DEFAULT nextval('public.tasks_position_seq'::regclass);
INSERT INTO public._prisma_migrations VALUES ('570f8120-8b0c-4446-a2bb-680c16281c4e', '6ea0a7ee1a26ef3def1b4ffc0bda03836cb5d0bdbdb9729076ad1b34568ef473', '2027-01-02 15:42:53.982876+00', '0001_core', NULL, NULL, '2027-01-02 15:42:53.912077+00', 1);
INSERT INTO public._prisma_migrations VALUES ('abbef6c4-9e64-4df8-a450-fb04a55bf6cc', '358d0dd661520d9109ddb5a6c2960ec670e37afeee5459c57678ff6cd34b911e', '2027-01-02 15:42:53.992055+00', '0002_journal_commit', NULL, NULL, '2027-01-02 15:42:53.985353+00', 1);
INSERT INTO public._prisma_migrations VALUES ('4fac40f9-345c-43a6-b459-6d6bf2d0e940', 'a6634b508986a61621271c5ba43478fae167991a5a4a158635ae6677cfb18e2d', '2027-01-02 15:42:54.010098+00', '0003_memory', NULL, NULL, '2027-01-02 15:42:53.993083+00', 1);
INSERT INTO public._prisma_migrations VALUES ('4c1da928-5e76-4f48-8401-def8e67597b5', '452ba61a23d89581caebe70ce25baf5f93085a33780d3b497d020f7b7eca8925', '2027-01-02 15:42:54.01567+00', '0004_providers', NULL, NULL, '2027-01-02 15:42:54.011165+00', 1);
INSERT INTO public._prisma_migrations VALUES ('e4eb8409-a714-4df8-bf5b-d7b4f0a7b047', 'f2d7692682468b48b99e7ce94c36f6636e482aedbff106391c31b6f0c98fc94c', '2027-01-02 15:42:54.027954+00', '0005_artifacts', NULL, NULL, '2027-01-02 15:42:54.016457+00', 1);
INSERT INTO public._prisma_migrations VALUES ('62991a8b-0de3-448e-93c4-d1fdfe15fd7e', 'a0f095ca083cd245c28386b109fa725f2bd60ce5d5a957c89f88b2b36aef4d2c', '2027-01-02 15:42:54.036718+00', '0006_skills', NULL, NULL, '2027-01-02 15:42:54.029052+00', 1);
INSERT INTO public._prisma_migrations VALUES ('bd5d02f3-9efe-4cfa-a2ef-e6f6102ca7e1', 'd4d056041815ba1fd3b0c3168e087f2bdaacd03a07e4c4dca2daa12c6cc66561', '2027-01-02 15:42:54.046562+00', '0007_knowledge', NULL, NULL, '2027-01-02 15:42:54.037775+00', 1);
INSERT INTO public._prisma_migrations VALUES ('ff8068a8-851b-47ee-8355-81a835979c25', '5c501e032d8c07116ebb4297f907eb81bf3ef242c163ba5feedb0ae5efabea89', '2027-01-02 15:42:54.053554+00', '0008_outbox', NULL, NULL, '2027-01-02 15:42:54.047554+00', 1);
INSERT INTO public._prisma_migrations VALUES ('b247d481-967f-43cd-b817-3de9f28a8856', 'f62ee26182e17ee0242fe897e9f259d50b1ea25c2e2a7f5b4c6356d76ba60bed', '2027-01-02 15:42:54.068926+00', '0009_budgets', NULL, NULL, '2027-01-02 15:42:54.054574+00', 1);
INSERT INTO public._prisma_migrations VALUES ('b534c695-7280-4d05-b8ab-36249c6104b3', '566795f063f738160aad5684e973b860d0ec2d2653e22957c38a5011d229e234', '2027-01-02 15:42:54.08535+00', '0010_identity', NULL, NULL, '2027-01-02 15:42:54.070223+00', 1);
INSERT INTO public._prisma_migrations VALUES ('f7981c3e-7fd3-47c8-8a6b-aef925ccf030', '8833245b4e044403ba83e0e2484db6c9ba7fb51b37bb033c0ece17ad47f16337', '2027-01-02 15:42:54.0914+00', '0012_schedules', NULL, NULL, '2027-01-02 15:42:54.086363+00', 1);
INSERT INTO public._prisma_migrations VALUES ('7ebbf851-a507-4c66-8489-4750e046a56f', 'ffabc8aa41ee9ae59a2a8ea98aaa00dddf1dc10a70b653498de6b0b946554026', '2027-01-02 15:42:54.100297+00', '0013_webhooks', NULL, NULL, '2027-01-02 15:42:54.092454+00', 1);
INSERT INTO public._prisma_migrations VALUES ('1f453ab4-6743-4230-9e3f-bc71e9c0386e', 'd117f198b40ea953f9bf62cd64d6934ba5c093f04c1ff917e89953325ade129c', '2027-01-02 15:42:54.190324+00', '0014_upkeep', NULL, NULL, '2027-01-02 15:42:54.10113+00', 1);
INSERT INTO public._prisma_migrations VALUES ('d6e9d8df-62f4-4c33-899d-41bd4bffc92e', 'a064d9e376d343c721522a77fafaa924852f8bf589aec28288bd68ea8fedd48a', '2027-01-02 15:42:54.200053+00', '0015_key_holders', NULL, NULL, '2027-01-02 15:42:54.195839+00', 1);
INSERT INTO public._prisma_migrations VALUES ('af0518cb-443c-4d79-bd80-29665fa9c5e8', '9be92845887ebe7dac097503c923fcf2d76066c3946e380d2f67e9c6bfa3969b', '2027-01-02 15:42:54.202729+00', '0016_session_titles', NULL, NULL, '2027-01-02 15:42:54.200797+00', 1);
INSERT INTO public.agent_versions VALUES ('default', 'assistant', 1, '{"description":"A general assistant with a calculator and long-term memory.","type":"llm","instruction":"You are a concise, helpful assistant. Use the calculator for arithmetic.","tools":["calculator","load_memory"]}', '2027-01-02 15:42:54.546+00');
INSERT INTO public.agent_versions VALUES ('default', 'writer', 1, '{"description":"Drafts a text, then revises it until a critic is content.","type":"sequential","agents":[{"name":"drafter","outputKey":"draft","type":"llm","instruction":"Write a short first draft of what the user asks for."},{"name":"review","type":"loop","maxIterations":3,"agents":[{"name":"critic","outputKey":"critique","type":"llm","instruction":"Name the one biggest fault of this draft. If it has none, call exit_loop.\n\n{{draft}}","tools":["exit_loop"]},{"name":"reviser","outputKey":"draft","type":"llm","instruction":"Revise the draft to meet the critique. Answer with the text alone.\n\nDraft: {{draft}}\n\nCritique: {{critique}}"}]}]}', '2027-01-02 15:42:54.555+00');
INSERT INTO public.agent_versions VALUES ('default', 'panel', 1, '{"description":"Hears both sides of a question at once, then weighs them.","type":"sequential","agents":[{"name":"debate","type":"parallel","agents":[{"name":"advocate","type":"llm","instruction":"Give the strongest case for the user''s idea, in three sentences."},{"name":"sceptic","type":"llm","instruction":"Give the strongest case against the user''s idea, in three sentences."}]},{"name":"judge","type":"llm","instruction":"Weigh both cases and give a recommendation."}]}', '2027-01-02 15:42:54.561+00');
INSERT INTO public.agent_versions VALUES ('acme', 'clerk', 1, '{"type":"llm","model":"own/m"}', '2027-01-02 15:42:54.793+00');
INSERT INTO public.agent_versions VALUES ('acme', 'clerk', 2, '{"type":"llm","model":"own/m","tools":[{"needsApproval":true,"type":"builtin","name":"pay"},{"execution":"worker","type":"builtin","name":"report"}]}', '2027-01-02 15:42:54.814+00');
INSERT INTO public.agent_versions VALUES ('acme', 'desk', 1, '{"type":"sequential","agents":["clerk"]}', '2027-01-02 15:42:54.828+00');
INSERT INTO public.agent_versions VALUES (':operator', 'greeter', 1, '{"type":"llm","model":"own/m"}', '2027-01-02 15:42:54.839+00');
INSERT INTO public.agents VALUES ('default', 'assistant', 1, '{}');
INSERT INTO public.agents VALUES ('default', 'writer', 1, '{}');
INSERT INTO public.agents VALUES ('default', 'panel', 1, '{}');
INSERT INTO public.agents VALUES ('acme', 'clerk', 2, '{}');
INSERT INTO public.agents VALUES ('acme', 'desk', 1, '{clerk}');
INSERT INTO public.agents VALUES (':operator', 'greeter', 1, '{}');
INSERT INTO public.allowances VALUES ('acme', 'ann', '', '1134d7e4-2e19-403e-bb0d-32bc7391c5b0', 16474, 1.7153, '2027-01-02 15:42:57.639147+00');
INSERT INTO public.allowances VALUES ('acme', '', '', '1134d7e4-2e19-403e-bb0d-32bc7391c5b0', 16474, 1.7153, '2027-01-02 15:42:57.63925+00');
INSERT INTO public.api_keys VALUES ('default', 'key_01a2d711724064012171', '1GKbszCS26VSgMjkUpgT6kLFDNH8YAnSo2DRJJA8xng', '2027-01-02 15:42:54.529+00', 'first', '{manage,run,read}', NULL, NULL, NULL);
INSERT INTO public.api_keys VALUES ('acme', 'key_01a2d7117325829de05f', 'hNk0dYtlXw2fxWVrbCm-93wEkC1KDU52NIH4BIPu49E', '2027-01-02 15:42:54.758+00', 'first', '{manage,run,read}', NULL, NULL, NULL);
INSERT INTO public.artifact_blobs VALUES ('acme', 'b218d155-7f40-4e3e-8574-19c7d72a41a8', '\x7b226b657074223a747275657d');
INSERT INTO public.artifacts VALUES ('acme', 'session:1', 'note.json', 1, 'application/json', 13, 'postgres/b218d155-7f40-4e3e-8574-19c7d72a41a8', '2027-01-02 15:42:55.488+00');
INSERT INTO public.audit_entries VALUES ('', 1, '2027-01-02 15:42:54.753+00', 'admin', NULL, NULL, NULL, 'POST /tenants', 'tenants/acme', true, '{"id":"acme"}');
INSERT INTO public.audit_entries VALUES ('acme', 2, '2027-01-02 15:42:54.766+00', 'admin', NULL, NULL, NULL, 'POST /tenants', 'tenants/acme', true, '{"id":"acme"}');
INSERT INTO public.audit_entries VALUES ('acme', 3, '2027-01-02 15:42:54.788+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /agents/{name}', 'agents/clerk', true, '{"name":"clerk","version":1}');
INSERT INTO public.audit_entries VALUES ('acme', 4, '2027-01-02 15:42:54.803+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /agents/{name}', 'agents/clerk', true, '{"name":"clerk","version":2}');
INSERT INTO public.audit_entries VALUES ('acme', 5, '2027-01-02 15:42:54.823+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /agents/{name}', 'agents/desk', true, '{"name":"desk","version":1}');
INSERT INTO public.audit_entries VALUES ('', 6, '2027-01-02 15:42:54.836+00', 'admin', NULL, NULL, NULL, 'PUT /shared-agents/{name}', 'shared-agents/greeter', true, '{"name":"greeter","version":1}');
INSERT INTO public.audit_entries VALUES ('acme', 7, '2027-01-02 15:42:54.845+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PATCH /settings', 'settings', true, '{"fields":["corsOrigins","userBudget"]}');
INSERT INTO public.audit_entries VALUES ('acme', 8, '2027-01-02 15:42:54.853+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /secrets/{name}', 'secrets/token', true, '{"name":"token"}');
INSERT INTO public.audit_entries VALUES ('acme', 9, '2027-01-02 15:42:55.085+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /knowledge/{collection}/documents/{id}', 'knowledge/manual/documents/page', true, '{"id":"page"}');
INSERT INTO public.audit_entries VALUES ('acme', 10, '2027-01-02 15:42:55.372+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /skills/{name}', 'skills/packing', true, '{"name":"packing"}');
INSERT INTO public.audit_entries VALUES ('acme', 11, '2027-01-02 15:42:55.397+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /schedules/{name}', 'schedules/nightly', true, '{"name":"nightly"}');
INSERT INTO public.audit_entries VALUES ('acme', 12, '2027-01-02 15:42:55.423+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'POST /schedules/{name}/pause', 'schedules/nightly/pause', true, '{"name":"nightly"}');
INSERT INTO public.audit_entries VALUES ('acme', 13, '2027-01-02 15:42:55.428+00', 'key', 'key_01a2d7117325829de05f', 'first', NULL, 'PUT /webhooks/{name}', 'webhooks/told', true, '{"name":"told"}');
INSERT INTO public.corpora VALUES ('acme', '["passages","manual"]', 1, 1, 1, 2);
INSERT INTO public.corpora VALUES ('acme', '["memories","clerk","ann"]', 2, 2, 2, 4);
INSERT INTO public.documents VALUES ('acme', 'manual', 'page', 'cF-HOsQfPL2ELq-CpOBT19jVmurpvXadwcDbQE6U4M4', 1, '{"title":"Returns","format":"markdown"}', '"A parcel can be returned."', '2027-01-02 15:42:55.36+00');
INSERT INTO public.events VALUES ('acme', 1, 1798904575.451, 2, '{"type":"run.started","pins":{"clerk":2},"stateDelta":{"n":1,"user:n":2,"app:n":3},"runId":"01a2d711-75d9-7684-aba2-355b1e280b1a"}
{"author":"user","text":"a parcel \u0000 \ud800 😀"}');
INSERT INTO public.events VALUES ('acme', 1, 1798904575.462, 4, '{"id":"f01a558b-e112-4e9a-9cb1-3d7d2a0daf8b","model":"own/m","usage":{"inputTokens":10,"outputTokens":5,"cost":0.5},"runId":"01a2d711-75d9-7684-aba2-355b1e280b1a","text":"a parcel \u0000 \ud800 😀","final":1}
{"type":"run.finished","status":"completed","answer":3,"time":1798904575.463}');
INSERT INTO public.events VALUES ('acme', 2, 1798904575.496, 2, '{"type":"run.started","pins":{"desk":1,"clerk":2},"runId":"01a2d711-7608-7098-9699-139ccb211379"}
{"author":"user","text":"pay"}');
INSERT INTO public.events VALUES ('acme', 2, 1798904575.498, 6, '{"type":"agent.started","author":"clerk","branch":"clerk","scope":"/clerk","runId":"01a2d711-7608-7098-9699-139ccb211379"}
{"author":"clerk","branch":"clerk","scope":"/clerk","id":"d6c2db08-f226-4585-99d0-a3d1818a9d76","content":{"role":"model","parts":[{"functionCall":{"id":"one","name":"pay","args":{}}}]},"model":"own/m","finishReason":"tool_calls","usage":{"inputTokens":10,"outputTokens":5,"cost":0.5},"time":1798904575.499}
{"type":"pause","author":"clerk","branch":"clerk","scope":"/clerk","call":"4.0","pause":{"id":"f7211e0a-5236-4670-8f6d-2d83bde5ae03","kind":"approval","by":"staff","branch":"clerk","call":{"id":"one","name":"pay","args":{}}},"time":1798904575.5}
{"type":"run.waiting","pauses":[{"id":"f7211e0a-5236-4670-8f6d-2d83bde5ae03","kind":"approval","by":"staff","branch":"clerk","call":{"id":"one","name":"pay","args":{}}}],"time":1798904575.5}');
INSERT INTO public.events VALUES ('acme', 3, 1798904575.516, 2, '{"type":"run.started","pins":{"clerk":2},"runId":"01a2d711-761c-77ca-87ef-b36049c530bb"}
{"author":"user","text":"report"}');
INSERT INTO public.events VALUES ('acme', 3, 1798904575.52, 4, '{"id":"06391891-79dc-4b41-b788-117dafc63139","content":{"role":"model","parts":[{"functionCall":{"id":"one","name":"report","args":{}}}]},"model":"own/m","finishReason":"tool_calls","usage":{"inputTokens":10,"outputTokens":5,"cost":0.5},"runId":"01a2d711-761c-77ca-87ef-b36049c530bb"}
{"type":"tool.started","call":"3.0","callId":"one","name":"report","task":{"id":"14716057-d775-40d5-822e-bc2a034f4b84","mode":"foreground"},"unsafe":true,"time":1798904575.521}');
INSERT INTO public.events VALUES ('acme', 4, 1798904575.548, 2, '{"type":"run.started","pins":{"clerk":2},"runId":"01a2d711-763c-7274-92a6-76d57b0ec9d3"}
{"author":"user","text":"stall"}');
INSERT INTO public.inbox VALUES ('acme', 4, 1, '{"kind":"message","runId":"01a2d711-7646-7440-a1ad-e91dc48e617b","pins":{"clerk":2},"auth":{"userId":"ann","claims":{}},"content":{"role":"user","parts":[{"text":"next"}]},"options":{}}');
INSERT INTO public.key_holders VALUES ('43cd7979-bb80-45de-80e3-9a4d549d2c6b', 'vm (pid 15663)', '{4ccf90774cd8a2e42ce7bf99a535c7276384ffb3bd73eaa7631bd29a2cb0a509}', '4ccf90774cd8a2e42ce7bf99a535c7276384ffb3bd73eaa7631bd29a2cb0a509', '2027-01-02 15:43:01.416+00');
INSERT INTO public.memories VALUES ('acme', 1, 'finished', '2', 'clerk', 'ann', 2, 1, '{parcel,😀}', '{"content":{"role":"user","parts":[{"text":"a parcel \u0000 \ud800 😀"}]},"author":"user","timestamp":1798904575.451}');
INSERT INTO public.memories VALUES ('acme', 2, 'finished', '3', 'clerk', 'ann', 2, 2, '{parcel,😀}', '{"content":{"role":"model","parts":[{"text":"a parcel \u0000 \ud800 😀"}]},"author":"clerk","timestamp":1798904575.462}');
INSERT INTO public.passages VALUES ('acme', 1, 1, 'manual', 'page', '{parcel,return}', '{"documentId":"page","title":"Returns","text":"A parcel can be returned."}');
INSERT INTO public.pauses VALUES ('acme', 'f7211e0a-5236-4670-8f6d-2d83bde5ae03', 1, 2, '01a2d711-7608-7098-9699-139ccb211379', 'ann', 'staff', '{"pause":{"id":"f7211e0a-5236-4670-8f6d-2d83bde5ae03","kind":"approval","by":"staff","branch":"clerk","call":{"id":"one","name":"pay","args":{}}},"session":{"tenant":"acme","id":"waiting","key":"2","appName":"desk","userId":"ann"},"runId":"01a2d711-7608-7098-9699-139ccb211379","pins":{"desk":1,"clerk":2},"auth":{"userId":"ann","claims":{}},"place":{"author":"clerk","branch":"clerk","scope":"/clerk"},"call":"4.0"}', true, NULL);
INSERT INTO public.postings VALUES ('acme', 1, 'parcel', 0, '\x000000010802');
INSERT INTO public.postings VALUES ('acme', 1, 'return', 0, '\x000000011002');
INSERT INTO public.postings VALUES ('acme', 2, 'parcel', 0, '\x000000010802000000020802');
INSERT INTO public.postings VALUES ('acme', 2, '😀', 0, '\x000000010802000000020802');
INSERT INTO public.runs VALUES ('acme', '01a2d711-75d9-7684-aba2-355b1e280b1a', 1, 1, NULL, NULL, NULL, 'completed', '2027-01-02 15:42:55.463+00', NULL, NULL, false);
INSERT INTO public.runs VALUES ('acme', '01a2d711-7608-7098-9699-139ccb211379', 2, 1, NULL, NULL, NULL, 'waiting', '2027-01-02 15:42:55.5+00', 'waiting', NULL, false);
INSERT INTO public.runs VALUES ('acme', '01a2d711-761c-77ca-87ef-b36049c530bb', 3, 1, NULL, NULL, NULL, NULL, '2027-01-02 15:42:55.516+00', NULL, NULL, false);
INSERT INTO public.runs VALUES ('acme', '01a2d711-763c-7274-92a6-76d57b0ec9d3', 4, 1, NULL, NULL, NULL, NULL, '2027-01-02 15:42:55.548+00', NULL, NULL, false);
INSERT INTO public.runs VALUES ('acme', '01a2d711-7646-7440-a1ad-e91dc48e617b', 4, NULL, NULL, NULL, NULL, NULL, '2027-01-02 15:42:55.56+00', 'queued', '2027-01-02 15:42:55.56+00', false);
INSERT INTO public.schedules VALUES ('acme', 'nightly', 'bfc7d46f-c49a-450c-9390-7f33e066cc30', 'schedule:nightly', '{"agent":"clerk","cron":"0 3 * * *","timezone":"UTC","message":"night","overlap":"skip"}', true, NULL, NULL, NULL, NULL, '2027-01-02 15:42:55.415+00', '2027-01-02 15:42:55.424+00');
INSERT INTO public.secrets VALUES ('acme', 'token', '', 'v2.4ccf90774cd8.9a_oM98oBfS2k87dOA8vi40AsPJR8JY41Zg3ZhKd8UhMCHf-nkpuY0cnPDjxcxQ5ezzuu7e0uNttMS-E8fP6ogip-DXR1rt4jSlrQYBrgdPCMB8bXesZiIvLTarwrcEL0UhYRg', '2027-01-02 15:42:55+00');
INSERT INTO public.session_heads VALUES ('acme', 1, 4, NULL, false, NULL, NULL, 0, 0, 0);
INSERT INTO public.session_heads VALUES ('acme', 2, 6, '01a2d711-7608-7098-9699-139ccb211379', true, NULL, NULL, 0, 0, 0);
INSERT INTO public.session_heads VALUES ('acme', 3, 4, '01a2d711-761c-77ca-87ef-b36049c530bb', false, NULL, NULL, 0, 0, 0);
INSERT INTO public.session_heads VALUES ('acme', 4, 2, '01a2d711-763c-7274-92a6-76d57b0ec9d3', false, '6af795c24c38ad3c.4', '2027-01-02 15:42:57.549193+00', 1, 0, 0);
INSERT INTO public.sessions VALUES ('acme', 'finished', 1, 'clerk', 'ann', '{}', '2027-01-02 15:42:55.442+00', NULL);
INSERT INTO public.sessions VALUES ('acme', 'waiting', 2, 'desk', 'ann', '{}', '2027-01-02 15:42:55.496+00', NULL);
INSERT INTO public.sessions VALUES ('acme', 'working', 3, 'clerk', 'ann', '{}', '2027-01-02 15:42:55.513+00', NULL);
INSERT INTO public.sessions VALUES ('acme', 'busy', 4, 'clerk', 'ann', '{}', '2027-01-02 15:42:55.545+00', NULL);
INSERT INTO public.settings VALUES ('secret_key_fingerprint', '4ccf90774cd8a2e42ce7bf99a535c7276384ffb3bd73eaa7631bd29a2cb0a509');
INSERT INTO public.settings VALUES ('deployment', 'e9e98c00cce7');
INSERT INTO public.skill_files VALUES ('acme', 'packing', 'SKILL.md', '\x2d2d2d0a6e616d653a207061636b696e670a6465736372697074696f6e3a2055736520746170652e0a2d2d2d0a0a5061636b732070617263656c732e0a');
INSERT INTO public.skills VALUES ('acme', 'packing', 'Use tape.', '95516ea64bde58621204ec099da05d83e2deaebc90b10bcebcb94b269afc2531');
INSERT INTO public.state VALUES ('acme', '1', 'n', '1');
INSERT INTO public.state VALUES ('acme', 'app:clerk', 'app:n', '3');
INSERT INTO public.state VALUES ('acme', 'user:clerk:ann', 'user:n', '2');
INSERT INTO public.tasks VALUES ('acme', '14716057-d775-40d5-822e-bc2a034f4b84', 1, 3, 'queued', false, '{"runId":"01a2d711-761c-77ca-87ef-b36049c530bb","pins":{"clerk":2},"auth":{"userId":"ann","claims":{}},"place":{"author":"clerk"},"call":"3.0","functionCall":{"id":"one","name":"report","args":{}},"state":{"app:n":3,"user:n":2},"changes":[],"seq":4}', NULL, NULL, NULL, 0, true, NULL, '2027-01-02 15:42:57.527963+00', NULL, '2027-01-02 15:42:55.522+00');
INSERT INTO public.tenants VALUES ('default', '{"providers":["*"],"tools":["*"],"agents":["*"],"egress":[]}', '2027-01-02 15:42:54.529+00', '{}', '{}', '{}', false);
INSERT INTO public.tenants VALUES ('acme', '{"tools": ["*"], "agents": ["*"], "egress": [], "providers": ["*"]}', '2027-01-02 15:42:54.758+00', '{"tokensPerDay": 1000000}', '{}', '{"userBudget": {"tokensPerDay": 100000}, "corsOrigins": ["https://app.example.com"]}', false);
INSERT INTO public.usage VALUES ('acme', '', '2027-01-02', 'desk', 'own/m', 1, 10, 5, 0, 0.500000000000, 0);
INSERT INTO public.usage VALUES ('acme', 'ann', '2027-01-02', 'desk', 'own/m', 1, 10, 5, 0, 0.500000000000, 0);
INSERT INTO public.usage VALUES ('acme', '', '2027-01-02', 'clerk', 'own/m', 2, 20, 10, 0, 1.000000000000, 0);
INSERT INTO public.usage VALUES ('acme', 'ann', '2027-01-02', 'clerk', 'own/m', 2, 20, 10, 0, 1.000000000000, 0);
INSERT INTO public.usage_reports VALUES ('1134d7e4-2e19-403e-bb0d-32bc7391c5b0', 2, '2027-01-02 15:42:55.634983+00');
INSERT INTO public.webhooks VALUES ('acme', 'told', '457f8f13-b1a5-43e2-8dca-b30e0ef89b87', 'https://example.com', 'v2.4ccf90774cd8.ljK3iUVsHJK2SfMjo-_FVdVNzMCqPUVBZvP0xNMEYH0In0T2Z8UGl6T6-tU3B1gwHy2Vb5K2Z9d4ZNN4sPXW6w_iWrebuRKYJJ_n8KJW6vJ4hCm6-HuO4fCgGea-loskJOyt3VYiJslNob9O', '{run.finished}', '{nobody}', false, 'v2.4ccf90774cd8.N7KBQtHFtdWXN3Q61hXUJi2zdd64RwCvKSnYfhirtzfb_Qm6BPpeU4KI7UKdH7F0UBFLDDxQpJoLIMygP5_9JAx_hYJZz7fRyypEVAdWYBZpdg5ZP65EWtHxhS7gsr1_tiOalahtlEYg5SjNpwqqQJ7QGEUWFFpSEFOtdVmSznPd2-rpUMYzB6N8FJGjMCJM-Y1Uegpm-S6NeIKDkz57TbeQwsYljM5V0oB1_VaOMtwSn_FgAwdQRZpg', 0, '2027-01-02 15:42:55.433+00', '2027-01-02 15:42:55.433+00');
SELECT pg_catalog.setval('public.audit_entries_id_seq', 13, true);
SELECT pg_catalog.setval('public.corpora_key_seq', 2, true);
SELECT pg_catalog.setval('public.loose_blobs_id_seq', 1, true);
SELECT pg_catalog.setval('public.memories_id_seq', 2, true);
SELECT pg_catalog.setval('public.pauses_position_seq', 1, true);
SELECT pg_catalog.setval('public.sessions_key_seq', 4, true);
SELECT pg_catalog.setval('public.tasks_position_seq', 1, true);
ALTER TABLE ONLY public._prisma_migrations
    ADD CONSTRAINT _prisma_migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.agent_versions
    ADD CONSTRAINT agent_versions_pkey PRIMARY KEY (tenant, name, version);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY public.allowances
    ADD CONSTRAINT allowances_pkey PRIMARY KEY (tenant, user_id, run_id, process);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.artifact_blobs
    ADD CONSTRAINT artifact_blobs_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.artifacts
    ADD CONSTRAINT artifacts_pkey PRIMARY KEY (tenant, owner, name, version);
ALTER TABLE ONLY public.audit_entries
    ADD CONSTRAINT audit_entries_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.corpora
    ADD CONSTRAINT corpora_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (tenant, collection, id);
ALTER TABLE ONLY public.erased_users
    ADD CONSTRAINT erased_users_pkey PRIMARY KEY (tenant, digest);
ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (tenant, user_id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (tenant, session_key, seq);
ALTER TABLE ONLY public.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (tenant, session_key, "position");
ALTER TABLE ONLY public.key_holders
    ADD CONSTRAINT key_holders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.loose_blobs
    ADD CONSTRAINT loose_blobs_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (tenant, session_id, origin);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (tenant, run_id, kind, id);
ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (tenant, corpus, slot);
ALTER TABLE ONLY public.pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (tenant, corpus, term, block);
ALTER TABLE ONLY public.providers
    ADD CONSTRAINT providers_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY public.retained_sessions
    ADD CONSTRAINT retained_sessions_pkey PRIMARY KEY (tenant, session_key);
ALTER TABLE ONLY public.retention_cursors
    ADD CONSTRAINT retention_cursors_pkey PRIMARY KEY (tenant);
ALTER TABLE ONLY public.run_spending
    ADD CONSTRAINT run_spending_pkey PRIMARY KEY (tenant, run_id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (tenant, name, user_id);
ALTER TABLE ONLY public.session_heads
    ADD CONSTRAINT session_heads_pkey PRIMARY KEY (tenant, session_key);
ALTER TABLE ONLY public.session_remains
    ADD CONSTRAINT session_remains_pkey PRIMARY KEY (tenant, key);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.sign_in_codes
    ADD CONSTRAINT sign_in_codes_pkey PRIMARY KEY (tenant, hash);
ALTER TABLE ONLY public.skill_files
    ADD CONSTRAINT skill_files_pkey PRIMARY KEY (tenant, skill, path);
ALTER TABLE ONLY public.skills
    ADD CONSTRAINT skills_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY public.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (tenant, owner, name);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (tenant, user_id, day, agent, model);
ALTER TABLE ONLY public.usage_reports
    ADD CONSTRAINT usage_reports_pkey PRIMARY KEY (process);
ALTER TABLE ONLY public.webhook_deliveries
    ADD CONSTRAINT webhook_deliveries_pkey PRIMARY KEY (tenant, webhook, "position");
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (tenant, name);
CREATE UNIQUE INDEX api_keys_hash_key ON public.api_keys USING btree (hash);
CREATE INDEX artifacts_tenant_blob_idx ON public.artifacts USING btree (tenant, blob);
CREATE INDEX audit_entries_actor_idx ON public.audit_entries USING btree (tenant, COALESCE(actor_id, user_id, actor_kind), id);
CREATE INDEX audit_entries_target_idx ON public.audit_entries USING btree (tenant, "left"((target || '/'::text), 200));
CREATE INDEX audit_entries_tenant_action_id_idx ON public.audit_entries USING btree (tenant, action, id);
CREATE INDEX audit_entries_tenant_created_at_idx ON public.audit_entries USING btree (tenant, created_at);
CREATE INDEX audit_entries_tenant_user_id_idx ON public.audit_entries USING btree (tenant, user_id);
CREATE UNIQUE INDEX corpora_tenant_key_key ON public.corpora USING btree (tenant, key);
CREATE INDEX erased_users_tenant_erased_at_idx ON public.erased_users USING btree (tenant, erased_at);
CREATE UNIQUE INDEX memories_tenant_corpus_slot_key ON public.memories USING btree (tenant, corpus, slot);
CREATE UNIQUE INDEX memories_tenant_id_key ON public.memories USING btree (tenant, id);
CREATE INDEX memories_tenant_user_id_id_idx ON public.memories USING btree (tenant, user_id, id);
CREATE INDEX outbox_due_at_idx ON public.outbox USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX passages_tenant_collection_document_id_idx ON public.passages USING btree (tenant, collection, document_id);
CREATE INDEX pauses_expires_at_idx ON public.pauses USING btree (expires_at) WHERE open;
CREATE INDEX pauses_tenant_position_idx ON public.pauses USING btree (tenant, "position") WHERE open;
CREATE INDEX pauses_tenant_session_key_idx ON public.pauses USING btree (tenant, session_key) WHERE (session_key IS NOT NULL);
CREATE INDEX retained_sessions_tenant_active_at_idx ON public.retained_sessions USING btree (tenant, active_at);
CREATE INDEX runs_tenant_late_at_id_idx ON public.runs USING btree (tenant, late_at, id) WHERE (late_at IS NOT NULL);
CREATE INDEX runs_tenant_rare_status_id_idx ON public.runs USING btree (tenant, rare_status, id) WHERE ((rare_status IS NOT NULL) AND (joined IS NULL));
CREATE UNIQUE INDEX runs_tenant_session_key_idempotency_key_key ON public.runs USING btree (tenant, session_key, idempotency_key) WHERE (session_key IS NOT NULL);
CREATE INDEX schedules_wake_at_idx ON public.schedules USING btree (wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX session_heads_wake_at_idx ON public.session_heads USING btree (wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX sessions_tenant_app_name_key_idx ON public.sessions USING btree (tenant, app_name, key);
CREATE UNIQUE INDEX sessions_tenant_key_key ON public.sessions USING btree (tenant, key);
CREATE INDEX sessions_tenant_user_id_key_idx ON public.sessions USING btree (tenant, user_id, key);
CREATE INDEX tasks_detach_at_idx ON public.tasks USING btree (detach_at) WHERE (detach_at IS NOT NULL);
CREATE INDEX tasks_tenant_admitted_wake_at_idx ON public.tasks USING btree (tenant, admitted, wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX tasks_tenant_session_key_position_idx ON public.tasks USING btree (tenant, session_key, "position") WHERE (session_key IS NOT NULL);
CREATE INDEX tenants_cors_origins_idx ON public.tenants USING gin ((((settings)::jsonb -> 'corsOrigins'::text)));
CREATE TRIGGER outbox_wake AFTER UPDATE OF status ON public.runs FOR EACH ROW WHEN (new.watched) EXECUTE FUNCTION public.outbox_wake();
CREATE TRIGGER unindex AFTER DELETE ON public.memories REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.unindex_entries();
CREATE TRIGGER unindex AFTER DELETE ON public.passages REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION public.unindex_entries();
CREATE TRIGGER webhooks_wake AFTER UPDATE OF status ON public.runs FOR EACH ROW EXECUTE FUNCTION public.webhooks_wake();
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_tenant_name_version_fkey FOREIGN KEY (tenant, name, version) REFERENCES public.agent_versions(tenant, name, version) ON UPDATE CASCADE ON DELETE RESTRICT;
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_tenant_session_id_fkey FOREIGN KEY (tenant, session_id) REFERENCES public.sessions(tenant, id) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_tenant_run_id_fkey FOREIGN KEY (tenant, run_id) REFERENCES public.runs(tenant, id) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_tenant_collection_document_id_fkey FOREIGN KEY (tenant, collection, document_id) REFERENCES public.documents(tenant, collection, id) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.run_spending
    ADD CONSTRAINT run_spending_tenant_run_id_fkey FOREIGN KEY (tenant, run_id) REFERENCES public.runs(tenant, id) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.skill_files
    ADD CONSTRAINT skill_files_tenant_skill_fkey FOREIGN KEY (tenant, skill) REFERENCES public.skills(tenant, name) ON DELETE CASCADE;
ALTER TABLE ONLY public.webhook_deliveries
    ADD CONSTRAINT webhook_deliveries_tenant_webhook_fkey FOREIGN KEY (tenant, webhook) REFERENCES public.webhooks(tenant, name) ON UPDATE CASCADE ON DELETE CASCADE;
