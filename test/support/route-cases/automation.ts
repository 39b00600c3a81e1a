import { until } from '../client.ts';
import { type RouteCases, to } from '../route-walk.ts';

const automation: RouteCases = async ({ api, setup }, { tool }) => {
  const named = { name: 'nightly' };
  const agent = await api.agent({ type: 'tool', tool: 'echo', args: { message: 'done' } }, 'night-shift');
  const schedule = { agent, cron: '0 0 29 2 *', message: setup };
  const webhook = { url: tool('hook').url, events: ['run.finished'], agents: [agent, setup] };
  await api.ok('PUT', '/schedules/nightly', schedule);
  await api.ok('PUT', '/webhooks/nightly', webhook);
  await api.ok('POST', '/schedules/nightly/run');
  const { id } = await until(async () => (await api.ok('GET', '/webhooks/nightly/deliveries')).items[0]);
  return [
    ...['/schedules', '/webhooks'].flatMap((at) => [to(`GET ${at}`), to(`GET ${at}/{name}`, named)]),
    to('GET /webhooks/{name}/deliveries', named),
    to('PUT /schedules/{name}', named, { ...schedule, message: 'changed' }),
    ...['pause', 'resume', 'run'].map((at) => to(`POST /schedules/{name}/${at}`, named)),
    to('PUT /webhooks/{name}', named, { ...webhook, agents: [agent] }),
    to('POST /webhooks/{name}/rotate', named),
    to('POST /webhooks/{name}/deliveries/{id}/resend', { ...named, id }),
    ...['/schedules', '/webhooks'].map((at) => to(`DELETE ${at}/{name}`, named)),
  ];
};
export default automation;
