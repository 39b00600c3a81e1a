import { type JsonMeter, KeelsonError } from '#core';

/** A response whose body fails once it is over `maxBytes`, or past the bounds of its `meter`. */
export function bounded(response: Response, maxBytes: number, meter?: JsonMeter): Response {
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new KeelsonError('too_large', `The other server sent over ${maxBytes} bytes.`);
      meter?.add(chunk);
      controller.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}
