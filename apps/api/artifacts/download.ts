import type { Download } from '#sdk/service-parts';
import type { FastifyReply } from 'fastify';
import { Readable } from 'node:stream';

/** Users and models choose both the bytes and the type, so a browser must save them and never run them. */
export function sendDownload(reply: FastifyReply, { name, mimeType, size, pieces }: Download): void {
  const fileName = name.replace(/^user:/, '').replaceAll(/[/\\]/g, '_');
  const encoded = encodeURIComponent(fileName).replaceAll(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
  void reply
    .headers({
      'content-type': mimeType,
      'content-length': size,
      'content-disposition': `attachment; filename*=UTF-8''${encoded}`,
      'content-security-policy': "sandbox; default-src 'none'",
      'x-content-type-options': 'nosniff',
      'cache-control': 'private, no-store',
    })
    .send(Readable.from(pieces, { objectMode: false }));
}
