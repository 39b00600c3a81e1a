-- The defaults describe a tenant's first key.
ALTER TABLE api_keys
  ADD name text NOT NULL DEFAULT 'first',
  ADD scopes text[] DEFAULT ARRAY['manage', 'run', 'read'],
  ADD created_by text COLLATE "C",
  ADD expires_at timestamptz(3),
  ADD replaced_by text COLLATE "C";

CREATE TABLE sign_in_codes (
  tenant text COLLATE "C" NOT NULL,
  hash text COLLATE "C" NOT NULL,
  expires_at timestamptz(3) NOT NULL,
  PRIMARY KEY (tenant, hash)
);

CREATE TABLE audit_entries (
  tenant text COLLATE "C" NOT NULL,
  id bigserial,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  actor_kind text NOT NULL,
  actor_id text COLLATE "C",
  actor_name text,
  user_id text COLLATE "C",
  action text COLLATE "C" NOT NULL,
  target text COLLATE "C" NOT NULL,
  done boolean NOT NULL,
  details text NOT NULL,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX audit_entries_tenant_user_id_idx ON audit_entries (tenant, user_id);
CREATE INDEX audit_entries_actor_idx ON audit_entries (tenant, coalesce(actor_id, user_id, actor_kind), id);
CREATE INDEX audit_entries_tenant_action_id_idx ON audit_entries (tenant, action, id);
-- A target can be longer than an index's entry may be.
CREATE INDEX audit_entries_target_idx ON audit_entries (tenant, left(target || '/', 200));
CREATE INDEX audit_entries_tenant_created_at_idx ON audit_entries (tenant, created_at);

-- A browser's preflight names no tenant, so it asks whether any lists its origin.
CREATE INDEX tenants_cors_origins_idx ON tenants USING gin ((settings::jsonb -> 'corsOrigins'));
