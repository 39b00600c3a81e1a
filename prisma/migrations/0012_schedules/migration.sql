CREATE TABLE schedules (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  user_id text COLLATE "C" NOT NULL,
  spec text NOT NULL,
  paused boolean NOT NULL,
  next_at timestamptz(3),
  wake_at timestamptz(6),
  last_firing text,
  last_run_id text COLLATE "C",
  created_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (tenant, name)
);
CREATE INDEX schedules_wake_at_idx ON schedules (wake_at) WHERE wake_at IS NOT NULL;
