// Every peer's settings. The benchmark starts peers with their telemetry off: see ../side/peers.ts.
export const { DATABASE_URL, MODEL_URL, PROVIDER, VARIANT, INSTRUCTION } = process.env;
export const HOST = '127.0.0.1';
export const POOL_SIZE = 20;
export const MAX_STEPS = 10;

export const echo = async ({ message }) => ({ message });
export const announce = (port) => console.log(`listening at http://${HOST}:${port}`);
export const frame = (event) => `data: ${JSON.stringify(event)}\n\n`;
