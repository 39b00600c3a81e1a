ALTER TABLE tenants
  ADD COLUMN budget text NOT NULL DEFAULT '{}',
  ADD COLUMN limits text NOT NULL DEFAULT '{}',
  ADD COLUMN settings text NOT NULL DEFAULT '{}',
  ADD COLUMN suspended boolean NOT NULL DEFAULT false;
