-- Each running process says which secret keys it has, so that a new key is put to use only when all can read it.
-- Keys are named by their fingerprints.
CREATE TABLE key_holders (
  id text COLLATE "C" PRIMARY KEY,
  host text NOT NULL,
  held text[],
  active text NOT NULL,
  expires_at timestamptz(3) NOT NULL
);
