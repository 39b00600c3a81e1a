import { hash, randomBytes } from 'node:crypto';

export const API_KEY_PREFIX = 'kl_';

/** A key has 256 random bits, so a plain hash is as hard to reverse as the key is to guess. */
export function hashOfKey(apiKey: string): string {
  return hash('sha256', apiKey, 'base64url');
}

export function randomSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** Ids sort by age. */
export function newKey(): { apiKey: string; stored: { id: string; hash: string } } {
  const apiKey = API_KEY_PREFIX + randomSecret();
  const id = `key_${Date.now().toString(16).padStart(12, '0')}${randomBytes(4).toString('hex')}`;
  return { apiKey, stored: { id, hash: hashOfKey(apiKey) } };
}
