-- JSON is stored as text: jsonb refuses U+0000 and lone surrogates, and reorders keys.
-- Keys use the "C" collation, which compares bytes and does not change with the system's locale data.

CREATE TABLE settings (
  name text PRIMARY KEY,
  value text NOT NULL
);

CREATE TABLE tenants (
  id text COLLATE "C" PRIMARY KEY,
  grants text NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE api_keys (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  hash text COLLATE "C" NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, id)
);
CREATE UNIQUE INDEX api_keys_hash_key ON api_keys (hash);

CREATE TABLE secrets (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  sealed text NOT NULL,
  updated_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, name, user_id)
);

CREATE TABLE agent_versions (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  version integer NOT NULL,
  definition text NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, name, version)
);

CREATE TABLE agents (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  version integer NOT NULL,
  uses text[],
  PRIMARY KEY (tenant, name),
  FOREIGN KEY (tenant, name, version) REFERENCES agent_versions ON DELETE RESTRICT ON UPDATE CASCADE
);

CREATE TABLE sessions (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  key bigserial,
  app_name text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  initial_state text NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, id)
);
CREATE UNIQUE INDEX sessions_tenant_key_key ON sessions (tenant, key);
CREATE INDEX sessions_tenant_user_id_key_idx ON sessions (tenant, user_id, key);
CREATE INDEX sessions_tenant_app_name_key_idx ON sessions (tenant, app_name, key);

-- The tables below have no foreign keys, which would cost a lookup for each event. Rows are added only while the
-- session's head is locked, and deleting a session takes that lock first.
CREATE TABLE session_heads (
  tenant text COLLATE "C" NOT NULL,
  session_key bigint NOT NULL,
  seq integer NOT NULL DEFAULT 0,
  run_id text COLLATE "C",
  waiting boolean NOT NULL DEFAULT false,
  token text COLLATE "C",
  wake_at timestamptz(6),
  inbox integer NOT NULL DEFAULT 0,
  takeovers integer NOT NULL DEFAULT 0,
  floor integer NOT NULL DEFAULT 0,
  PRIMARY KEY (tenant, session_key)
);
CREATE INDEX session_heads_wake_at_idx ON session_heads (wake_at) WHERE wake_at IS NOT NULL;

-- A row holds the events that were committed together, one a line, in the form of libs/store/journal/rows.ts.
-- `seq` is that of the last, and `time` (unix seconds) that of the first.
CREATE TABLE events (
  tenant text COLLATE "C" NOT NULL,
  session_key bigint NOT NULL,
  time double precision NOT NULL,
  seq integer NOT NULL,
  body text NOT NULL,
  PRIMARY KEY (tenant, session_key, seq)
);

CREATE TABLE state (
  tenant text COLLATE "C" NOT NULL,
  owner text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (tenant, owner, name)
);

CREATE TABLE runs (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  session_key bigint NOT NULL,
  first_seq integer,
  joined text COLLATE "C",
  idempotency_key text COLLATE "C",
  request_hash text,
  status text,
  changed_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  rare_status text COLLATE "C" DEFAULT 'queued',
  late_at timestamptz(3) DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, id)
);
-- The condition always holds, and keeps a look-up by id off this index. While a table is small, any index that begins with
-- the tenant looks as good as its key, and a plan made then would go on reading all of the tenant's rows.
CREATE UNIQUE INDEX runs_tenant_session_key_idempotency_key_key ON runs (tenant, session_key, idempotency_key) WHERE session_key IS NOT NULL;
-- An index that named `status` or `changed_at` would make the end of every run write to all of the table's indexes.
-- These name copies, which stay null for a run that starts at once and completes within a minute.
CREATE INDEX runs_tenant_rare_status_id_idx ON runs (tenant, rare_status, id) WHERE rare_status IS NOT NULL AND joined IS NULL;
CREATE INDEX runs_tenant_late_at_id_idx ON runs (tenant, late_at, id) WHERE late_at IS NOT NULL;

-- A run's id begins with eight digits that count spans of 65.536 seconds. These are the digits `shift` spans from a time.
CREATE FUNCTION run_span(at timestamptz, shift integer) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT lpad(to_hex(greatest(0, ((date_part('epoch', at) * 1000)::bigint >> 16) + shift)), 8, '0')
$$;

CREATE TABLE inbox (
  tenant text COLLATE "C" NOT NULL,
  session_key bigint NOT NULL,
  position integer NOT NULL,
  body text NOT NULL,
  PRIMARY KEY (tenant, session_key, position)
);

CREATE TABLE pauses (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  position bigserial,
  session_key bigint NOT NULL,
  run_id text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  answerer text NOT NULL,
  body text NOT NULL,
  open boolean NOT NULL DEFAULT true,
  expires_at timestamptz(6),
  PRIMARY KEY (tenant, id)
);
-- The condition is there for the same reason as that of the runs' index.
CREATE INDEX pauses_tenant_session_key_idx ON pauses (tenant, session_key) WHERE session_key IS NOT NULL;
CREATE INDEX pauses_tenant_position_idx ON pauses (tenant, position) WHERE open;
CREATE INDEX pauses_expires_at_idx ON pauses (expires_at) WHERE open;

CREATE TABLE tasks (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  position bigserial,
  session_key bigint NOT NULL,
  status text NOT NULL,
  background boolean NOT NULL,
  spec text NOT NULL,
  edited_args text,
  progress text,
  result text,
  attempts integer NOT NULL DEFAULT 0,
  admitted boolean NOT NULL DEFAULT false,
  token text COLLATE "C",
  wake_at timestamptz(6),
  detach_at timestamptz(6),
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX tasks_tenant_session_key_position_idx ON tasks (tenant, session_key, position) WHERE session_key IS NOT NULL;
CREATE INDEX tasks_tenant_admitted_wake_at_idx ON tasks (tenant, admitted, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX tasks_detach_at_idx ON tasks (detach_at) WHERE detach_at IS NOT NULL;
