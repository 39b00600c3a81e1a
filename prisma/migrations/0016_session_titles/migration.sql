-- Kept once the tenant has searched, so that later searches read no events and commits do no work for it.
ALTER TABLE sessions ADD COLUMN title text;

-- The beginning of the first text of a row's first user message, or null if it has none.
-- Only a short piece is parsed, so its cost does not grow with the message,
-- and without the \u escapes (control characters and half surrogates), some of which Postgres refuses.
CREATE FUNCTION title_in(body text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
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
