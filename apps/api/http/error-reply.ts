import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import { type JsonObject, KeelsonError } from '#core';
import type { Logger } from '#platform/logger';
import type { FastifyReply } from 'fastify';
import { maxHeaderSize, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { REQUEST_ID_HEADER } from './request-id.ts';
import { logRefusal } from './socket-log.ts';

export interface ErrorReply {
  status: number;
  headers: Record<string, string>;
  body: { error: string; code: string; details?: JsonObject };
}

/** Every other code of ours is a fault in the request: 400. */
const STATUS: Record<string, number> = {
  unauthorized: 401,
  forbidden: 403,
  tenant_suspended: 403,
  model_not_found: 404,
  not_found: 404,
  request_timeout: 408,
  agent_in_use: 409,
  idempotency_conflict: 409,
  limit_reached: 409,
  key_rotated: 409,
  pause_closed: 409,
  session_busy: 409,
  session_conflict: 409,
  skill_in_use: 409,
  tenant_exists: 409,
  artifact_too_large: 413,
  quota_exceeded: 413,
  too_large: 413,
  upgrade_required: 426,
  budget_exceeded: 429,
  queue_full: 429,
  rate_limited: 429,
  too_many_bytes: 429,
  too_many_runs: 429,
  headers_too_large: 431,
  shutting_down: 503,
  unavailable: 503,
};

/** The one place where an error becomes a status. What is not ours to show is logged, and not shown. */
export class ErrorReplies {
  constructor(
    private readonly logger: Logger,
    private readonly maxBytes: number,
  ) {}

  of(error: unknown, requestId?: unknown): ErrorReply {
    const known = error instanceof KeelsonError ? error : this.fromFramework(error);
    if (known) {
      const { message, code, details } = known;
      const status = STATUS[code] ?? 400;
      return { status, headers: headersOf(status, details), body: { error: message, code, details } };
    }
    this.logger.error({ requestId, err: error }, 'a request failed unexpectedly');
    return {
      status: 500,
      headers: {},
      body: { error: "The request failed unexpectedly. The server's log has the cause.", code: 'internal_error' },
    };
  }

  send(error: unknown, reply: FastifyReply): void {
    const { status, headers, body } = this.of(error, reply.getHeader(REQUEST_ID_HEADER));
    void reply.status(status).headers(headers).type('application/json').send(body);
  }

  /** For a connection that has no reply to write to: a WebSocket's handshake, or bytes that are not HTTP. */
  refuse(socket: Duplex, error: unknown): void {
    const { status, headers: own, body } = this.of(error);
    if (socket.writable) own[REQUEST_ID_HEADER] = logRefusal(socket, status, this.logger);
    const text = JSON.stringify(body);
    const headers = `${Object.entries(own)
      .map(([name, value]) => `${name}: ${value}\r\n`)
      .join('')}Connection: close\r\nContent-Type: application/json\r\nContent-Length: ${Buffer.byteLength(text)}`;
    if (socket.writable) socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${text}`);
    socket.destroy();
  }

  private fromFramework(error: unknown): KeelsonError | undefined {
    if (!(error instanceof Error)) return undefined;
    const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
    if (status === 404) return new KeelsonError('not_found', `${error.message}. The routes are listed at /docs.`);
    if (status === 413) return new KeelsonError('too_large', `A request may have ${this.maxBytes} bytes.`);
    return status && status < 500 ? new KeelsonError('invalid_request', error.message) : undefined;
  }
}

function headersOf(status: number, details: JsonObject | undefined): ErrorReply['headers'] {
  if (status === 401) return { 'www-authenticate': 'Bearer' };
  if (status !== 429 && status !== 503) return {};
  return { 'retry-after': JSON.stringify(details?.['retryAfterSeconds'] ?? 1) };
}

/** What Node's HTTP parser could not read. */
export function unreadable({ code, message }: NodeJS.ErrnoException): KeelsonError {
  if (code === 'HPE_HEADER_OVERFLOW')
    return new KeelsonError('headers_too_large', `A request's URL and headers may have ${maxHeaderSize} bytes.`);
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT')
    return new KeelsonError('request_timeout', 'The request took too long to arrive. Send it again.');
  return new KeelsonError('invalid_request', `This is not a valid HTTP request. ${message}`);
}

@Catch()
export class ErrorFilter implements ExceptionFilter {
  constructor(private readonly replies: ErrorReplies) {}

  catch(error: unknown, host: ArgumentsHost): void {
    this.replies.send(error, host.switchToHttp().getResponse());
  }
}
