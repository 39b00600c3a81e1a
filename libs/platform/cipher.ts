import { createCipheriv, createDecipheriv, createHmac, hash, hkdfSync, randomBytes } from 'node:crypto';
import { KeelsonError } from '#core';

const ALGORITHM = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const PLACE_BYTES = 32;
const KEY_ID_CHARS = 12;

/** One of the operator's secret keys. Each use has its own derived key. */
class Key {
  readonly fingerprint: string;
  /** Begins every value that this key seals. */
  readonly label: string;
  readonly #secret: string;
  readonly #derived = new Map<string, Uint8Array>();

  constructor(secret: string) {
    this.#secret = secret;
    this.fingerprint = this.digest('fingerprint', '');
    this.label = `v2.${this.fingerprint.slice(0, KEY_ID_CHARS)}.`;
  }

  derive(purpose: string): Uint8Array {
    const key = this.#derived.get(purpose) ?? new Uint8Array(hkdfSync('sha256', this.#secret, 'keelson', purpose, 32));
    this.#derived.set(purpose, key);
    return key;
  }

  digest(purpose: string, text: string): string {
    return createHmac('sha256', this.derive(`digest:${purpose}`))
      .update(bytesOf(text))
      .digest('hex');
  }

  seal(plain: Buffer, place: Buffer): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(ALGORITHM, this.derive('seal'), nonce).setAAD(place);
    const body = Buffer.concat([cipher.update(plain), cipher.final()]);
    return this.label + Buffer.concat([place, nonce, cipher.getAuthTag(), body]).toString('base64url');
  }

  decrypt(bytes: Buffer, place: Buffer): Buffer | undefined {
    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(ALGORITHM, this.derive('seal'), nonce, { authTagLength: TAG_BYTES })
        .setAAD(place)
        .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]);
    } catch {
      return undefined;
    }
  }
}

/**
 * Everything that is keyed by the operator's secret keys. One is active, and seals and signs. All of them open and verify.
 *
 * A sealed value names its key and carries the hash of its context, so it can be moved to another key by code that does
 * not know what it is. Store one in a column whose name has "sealed" in it, and key rotation will find it.
 */
export class Cipher {
  readonly #keys: Key[];
  #active: Key | undefined;

  constructor(secretKey: string, previous: readonly string[] = []) {
    this.#keys = [...new Set([secretKey, ...previous])].map((secret) => new Key(secret));
    this.#active = this.#keys[0];
  }

  /** Of each key, with the newest first. They are safe to store. */
  get fingerprints(): string[] {
    return this.#keys.map((key) => key.fingerprint);
  }

  /** Begins every value that the active key seals. */
  get label(): string {
    return this.#sealer().label;
  }

  /** If that key is not here, nothing can be sealed, since other processes may no longer be able to open it. */
  activate(fingerprint: string): void {
    this.#active = this.#keys.find((key) => key.fingerprint === fingerprint);
  }

  /** `context` says where the value belongs, so that a copy in another row or tenant does not open. */
  seal(text: string, context: string): string {
    return this.#sealer().seal(bytesOf(text), placeOf(context));
  }

  open(sealed: string, context: string): string {
    return this.#unseal(sealed, context).plain.toString('utf16le');
  }

  /** The same value, for the same place, under the active key. */
  reseal(sealed: string): string {
    const { plain, place } = this.#unseal(sealed, undefined);
    return this.#sealer().seal(plain, place);
  }

  /** 32 bytes for a use outside this class, such as signing tokens. Ask each time: the active key can change. */
  deriveKey(purpose: string): Uint8Array {
    return this.#sealer().derive(`key:${purpose}`).slice();
  }

  /** What `deriveKey` gives under each of the keys, for verifying. */
  deriveKeys(purpose: string): Uint8Array[] {
    return this.#keys.map((key) => key.derive(`key:${purpose}`).slice());
  }

  /** A hex HMAC: it recognises a text again until the key is rotated, and is useless for guessing it without the key. */
  digest(purpose: string, text: string): string {
    return this.#sealer().digest(purpose, text);
  }

  #unseal(sealed: string, context: string | undefined): { plain: Buffer; place: Buffer } {
    const bytes = Buffer.from(sealed.slice(sealed.lastIndexOf('.') + 1), 'base64url');
    const place = bytes.subarray(0, PLACE_BYTES);
    const plain = this.#keys.find((key) => sealed.startsWith(key.label))?.decrypt(bytes.subarray(PLACE_BYTES), place);
    if (plain && (context === undefined || place.equals(placeOf(context)))) return { plain, place };
    throw new KeelsonError(
      'wrong_secret_key',
      'A stored secret cannot be decrypted: it was altered, or stored under a key that this process lacks. Add that key to KEELSON_PREVIOUS_SECRET_KEYS.',
    );
  }

  #sealer(): Key {
    if (this.#active) return this.#active;
    throw new KeelsonError(
      'wrong_secret_key',
      'The secret key was rotated, and this process lacks the new one. Restart it with the new KEELSON_SECRET_KEY.',
    );
  }
}

function placeOf(context: string): Buffer {
  return hash('sha256', bytesOf(context), 'buffer');
}

/** UTF-8 would turn every lone surrogate into the same replacement character. */
function bytesOf(text: string): Buffer {
  return Buffer.from(text, 'utf16le');
}
