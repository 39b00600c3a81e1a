import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A TCP proxy on loopback. The path's first step says which reply to cut, and after how many bytes. */
export async function startCuttingProxy(target: string) {
  const plans = new Map<string, { bytes: number; request: RegExp; isArmed: boolean; wasCut: boolean }>();
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: Number(new URL(target).port), host: '127.0.0.1', noDelay: true });
    let plan: ReturnType<typeof plans.get>;
    sockets.add(client);
    client.on('error', () => {}).on('close', () => sockets.delete(client) && upstream.destroy());
    upstream.on('error', () => {}).on('close', () => client.end());
    client.on('data', (data: Buffer) => {
      const text = data.toString('latin1');
      const name = /^[A-Z]+ (\/plan-\d+)/.exec(text)?.[1];
      if (name) {
        const named = plans.get(name)!;
        plan = named.isArmed && named.request.test(text) ? named : undefined;
      }
      upstream.write(name ? text.replace(name, '') : text, 'latin1');
    });
    upstream.on('data', (data: Buffer) => {
      // Only now, since a request on a connection that was just closing gets no reply and is sent again.
      if (plan) plan.isArmed = false;
      if (!plan || (plan.bytes -= data.length) >= 0) return void client.write(data);
      plan.wasCut = true;
      upstream.destroy();
      client.end(data.subarray(0, data.length + plan.bytes), () => client.destroy());
    });
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }).unref(), 'listening');
  return {
    /** An address at which the reply to the first request that matches is cut. */
    cutAfter(bytes: number, request: RegExp) {
      const name = `/plan-${plans.size}`;
      const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${name}`;
      const plan = { bytes, request, isArmed: true, wasCut: false, url };
      plans.set(name, plan);
      return plan;
    },
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
