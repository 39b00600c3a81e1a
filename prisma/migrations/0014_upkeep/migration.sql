-- An erasure that was asked for and is not finished. With an empty user_id, it is the whole tenant's.
CREATE TABLE erasures (
  tenant text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  token text COLLATE "C",
  due_at timestamptz(6) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, user_id)
);

-- A session that is gone, while its events and files are still being removed.
CREATE TABLE session_remains (
  tenant text COLLATE "C" NOT NULL,
  key bigint NOT NULL,
  id text COLLATE "C" NOT NULL,
  app_name text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  PRIMARY KEY (tenant, key)
);

-- Retention looks at each session once, in the order of their keys, when it is old enough to be deleted. One that is
-- still in use is noted, and looked at again when the note is that old. So a commit records nothing for retention.
CREATE TABLE retention_cursors (
  tenant text COLLATE "C" PRIMARY KEY,
  last_key bigint NOT NULL DEFAULT 0
);

CREATE TABLE retained_sessions (
  tenant text COLLATE "C" NOT NULL,
  session_key bigint NOT NULL,
  active_at timestamptz(6) NOT NULL,
  PRIMARY KEY (tenant, session_key)
);
CREATE INDEX retained_sessions_tenant_active_at_idx ON retained_sessions (tenant, active_at);

-- Tokens from before a user's erasure are refused. The user is named by the SHA-256 of their id, and the time is in unix seconds.
CREATE TABLE erased_users (
  tenant text COLLATE "C" NOT NULL,
  digest bytea NOT NULL,
  erased_at double precision NOT NULL,
  PRIMARY KEY (tenant, digest)
);
CREATE INDEX erased_users_tenant_erased_at_idx ON erased_users (tenant, erased_at);
