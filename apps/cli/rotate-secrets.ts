import { Command } from 'commander';
import { print } from './output.ts';

export function rotateSecretsCommand(): Command {
  return new Command('rotate-secrets')
    .description('Move every stored secret to the newest secret key, while the servers keep running.')
    .option('-c, --config <file>', 'the configuration file (default: ./config.toml)')
    .option('--new-key', 'first replace the key that was generated into data_dir')
    .action(async ({ config: file, newKey }: { config?: string; newKey?: boolean }) => {
      const [{ loadConfig }, { previousKeyFiles, replaceSecretKey }, { rotateSecrets }] = await Promise.all([
        import('#platform/config/config'),
        import('#platform/local-keys'),
        import('#sdk/secret-keys/rotation'),
      ]);
      const { config } = loadConfig({ file });
      if (newKey) {
        await replaceSecretKey(config);
        print('A new key is in data_dir/keys. Back it up. If this has to be run again, leave out --new-key.');
      }
      await rotateSecrets(config, ({ table, column }, { resealed, damaged }) => {
        const lost = damaged > 0 ? `; ${damaged} open under no key, and must be stored again` : '';
        print(`${table}.${column}: ${resealed} moved to the newest key${lost}`);
      });
      const files = await previousKeyFiles(config);
      print(
        `The database needs no earlier key. You can now ${files.length > 0 ? `delete ${files.join(', ')}` : 'remove previous_secret_keys'}.`,
      );
      print(
        "That ends the users' tokens (valid for up to 30 days), download links and MCP task ids issued before now. Unless the key leaked, wait until they have expired. Keep it for older backups.",
      );
    });
}
