CREATE TABLE invoices (shop TEXT, customer TEXT, month TEXT, item TEXT, euros INTEGER);

INSERT INTO invoices VALUES
  ('acme', 'ann', '2026-03', 'Anvil', 120),
  ('acme', 'ann', '2026-03', 'Rope', 15),
  ('acme', 'ann', '2026-11', 'Kettle', 40),
  ('acme', 'bob', '2026-05', 'Kettle', 40),
  ('globex', 'ann', '2026-07', 'Hammock', 85);
