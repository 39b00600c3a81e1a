ALTER TABLE tenants
  ADD COLUMN budget text NOT NULL DEFAULT '{}',
  ADD COLUMN limits text NOT NULL DEFAULT '{}',
  ADD COLUMN settings text NOT NULL DEFAULT '{}',
  ADD COLUMN suspended boolean NOT NULL DEFAULT false;

-- Each call is counted twice: for its user, and under the user '' for the whole tenant.
-- Cost has no greatest value: a tenant's own server can report any, and an overflow would fail every tenant's report.
CREATE TABLE usage (
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  day date NOT NULL,
  agent text COLLATE "C" NOT NULL,
  model text COLLATE "C" NOT NULL,
  calls bigint NOT NULL,
  input_tokens bigint NOT NULL,
  output_tokens bigint NOT NULL,
  cache_read_tokens bigint NOT NULL,
  cost numeric NOT NULL,
  unpriced_calls bigint NOT NULL,
  PRIMARY KEY (tenant, user_id, day, agent, model)
) WITH (fillfactor = 80);

-- Only for runs under a budget of their own.
CREATE TABLE run_spending (
  tenant text NOT NULL,
  run_id text NOT NULL,
  tokens bigint NOT NULL,
  cost numeric NOT NULL,
  PRIMARY KEY (tenant, run_id),
  FOREIGN KEY (tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE ON UPDATE CASCADE
);

-- The part of a budget that one process may spend without asking again.
CREATE TABLE allowances (
  tenant text NOT NULL,
  user_id text NOT NULL,
  run_id text NOT NULL,
  process text NOT NULL,
  tokens double precision NOT NULL,
  cost double precision NOT NULL,
  expires_at timestamptz(6) NOT NULL,
  PRIMARY KEY (tenant, user_id, run_id, process)
);

-- The last report of each process, so that one sent twice is counted once.
CREATE TABLE usage_reports (
  process text PRIMARY KEY,
  serial integer NOT NULL,
  made_at timestamptz(6) NOT NULL
);

-- What counts against the budget of a run, a user or (with both '') a tenant.
CREATE FUNCTION spent(of_tenant text, of_user text, of_run text, OUT tokens double precision, OUT cost double precision)
LANGUAGE plpgsql STABLE AS $$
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

-- Takes in what a process has spent, and renews its allowances: one row for each claim, in order.
-- Its arguments are typed in libs/store/ledger.ts.
CREATE FUNCTION settle_accounts(of_process text, report_serial integer, charges json, run_charges json, claims json, lease interval)
RETURNS TABLE (spent_tokens double precision, spent_cost double precision, allowed_tokens double precision, allowed_cost double precision)
LANGUAGE plpgsql
SET lock_timeout = '5s' SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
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
