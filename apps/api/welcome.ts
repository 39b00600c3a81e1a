import type { Config } from '#platform/config/config';
import { setUpDefaultTenant } from '#sdk/tenants/first-start';
import { SIGN_IN_MINUTES } from '#sdk/identity/keys';
import type { Service } from '#sdk/service';

/** Prints the ways in. They go to standard error, so that standard output stays JSON lines. */
export async function greet(service: Service, url: string, isReload = false): Promise<void> {
  const { config, models, keys } = service;
  const apiKey = await setUpDefaultTenant(service);
  if (apiKey) console.error(welcome(config.server.public_url ?? url, apiKey, models.defaultModel));
  if (!isReload && isOnOwnMachine(config)) console.error(signInNote(url, await keys.newSignInCode()));
}

/** Anywhere else the output is likely a log that others read. A proxy makes even a loopback listener public. */
function isOnOwnMachine({ database, server }: Config): boolean {
  const isLoopback = /^(127\.[\d.]+|localhost|::1)$/i.test(server.host);
  const isHosted = server.public_url || server.trust_proxy || process.env['NODE_ENV'] === 'production';
  return isLoopback && !database.url && !isHosted;
}

function welcome(url: string, apiKey: string, model: string): string {
  const modelNote = model.startsWith('scripted/')
    ? ' (not a real model; set a key such as OPENAI_API_KEY and restart)'
    : '';
  return `
Keelson is at ${url}, and its API reference at ${url}/docs

  Tenant   default
  API key  ${apiKey}  (shown only this once)
  Model    ${model}${modelNote}
  Agents   assistant, writer (a sequence with a loop), panel (parallel)

Stream an answer:

  curl -N ${url}/api/v1/sessions/hello/run/sse -H 'Authorization: Bearer ${apiKey}' -H 'Content-Type: application/json' -d '{"appName":"assistant","userId":"me","newMessage":"What is 6 * 7?"}'
`;
}

/** The code is in the fragment, which a browser sends to no server and no log. */
function signInNote(url: string, code: string): string {
  return `\nOpen the console (this link signs you in once, within ${SIGN_IN_MINUTES} minutes):\n\n  ${url}/#sign-in=${code}\n`;
}
