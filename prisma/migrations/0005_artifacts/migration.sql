CREATE TABLE artifacts (
  tenant text COLLATE "C" NOT NULL,
  owner text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  version integer NOT NULL,
  mime_type text NOT NULL,
  size integer NOT NULL,
  blob text COLLATE "C" NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, owner, name, version)
);
CREATE INDEX artifacts_tenant_blob_idx ON artifacts (tenant, blob);

CREATE TABLE artifact_blobs (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  data bytea NOT NULL,
  PRIMARY KEY (tenant, id)
);

-- A download reads a megabyte at a time, and a compressed value would be unpacked from its start for each.
ALTER TABLE artifact_blobs ALTER data SET STORAGE EXTERNAL;

CREATE TABLE loose_blobs (
  tenant text COLLATE "C" NOT NULL,
  id bigserial,
  blob text COLLATE "C" NOT NULL,
  due_at timestamptz(6) NOT NULL,
  PRIMARY KEY (tenant, id)
);
