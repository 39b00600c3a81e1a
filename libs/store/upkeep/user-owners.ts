/**
 * SQL for the owners under which a table may hold the `user:` entries of the user `$2` of the tenant `$1`. An owner
 * names its app first, so this skips from one app to the next.
 */
export function userOwnersIn(table: 'state' | 'artifacts'): string {
  const appAfter = (bound: string): string =>
    `(SELECT split_part(min(owner), ':', 2) FROM ${table} WHERE tenant = $1 AND owner > ${bound} AND owner < 'user;')`;
  return `ARRAY(
    WITH RECURSIVE apps (app) AS (
      SELECT ${appAfter("'user:'")} UNION ALL SELECT ${appAfter("'user:' || app || ';'")} FROM apps WHERE app IS NOT NULL)
    SELECT 'user:' || app || ':' || $2 FROM apps WHERE app IS NOT NULL)`;
}
