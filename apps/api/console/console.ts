import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { randomBytes } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';

const BUILT = new URL('../../../console/', import.meta.url);
const ASSETS = new URL('assets/', BUILT);

const TYPES: Record<string, string> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** Nothing comes from another origin, and no text becomes a script. The nonce is for the editor's style sheet. */
function policyWith(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "font-src 'self'",
    "img-src 'self' data: blob:",
    "connect-src 'self'",
    "base-uri 'self'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

/** The console's page and files. Nothing is read until a browser asks. */
export function serveConsole(fastify: FastifyInstance): void {
  const compressed = new Map<string, Buffer>();

  fastify.get<{ Params: { file: string } }>('/assets/:file', async ({ params: { file }, headers }, reply) => {
    if (!(await readdir(ASSETS)).includes(file)) return reply.callNotFound();
    // A file's name has the hash of its content.
    reply.type(TYPES[extname(file)] ?? 'application/octet-stream').headers({
      'cache-control': 'public, max-age=31536000, immutable',
      'x-content-type-options': 'nosniff',
      vary: 'accept-encoding',
    });
    const read = (): Promise<Buffer> => readFile(new URL(file, ASSETS));
    if (!/\bgzip\b/.test(headers['accept-encoding'] ?? '')) return read();
    if (!compressed.has(file)) compressed.set(file, await promisify(gzip)(await read()));
    return reply.header('content-encoding', 'gzip').send(compressed.get(file));
  });

  fastify.get('/', sendPage);
  // The console has its own paths. Only a browser that opens one gets the page; a program's mistake stays a 404.
  fastify.get('/*', (request, reply) =>
    request.headers.accept?.includes('text/html') && !request.url.startsWith('/api/')
      ? sendPage(request, reply)
      : reply.callNotFound(),
  );
}

async function sendPage({ url }: FastifyRequest, reply: FastifyReply): Promise<string> {
  const page = await readFile(new URL('index.html', BUILT), 'utf8');
  const nonce = randomBytes(16).toString('base64');
  // Relative, so that the console also works where a proxy serves Keelson under a path.
  const root = '../'.repeat(url.split('?')[0]!.split('/').length - 2) || './';
  reply.type('text/html; charset=utf-8').headers({
    'content-security-policy': policyWith(nonce),
    'cache-control': 'no-store',
    'cross-origin-opener-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
  });
  return page.replace('{{root}}', root).replace('{{nonce}}', nonce);
}
