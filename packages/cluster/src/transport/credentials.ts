import { readFileSync } from 'node:fs';
import { messageOf } from '@corecast/core/internal';
import type { Authenticator } from '@nats-io/transport-node';
import { PermanentError } from './permanent-error.js';

type Parse = (credentials: Uint8Array) => Authenticator;

/**
 * Reads the file at each attempt to connect, so that rotated credentials are used. The client closes for good if an
 * authenticator throws, so while the file is missing or half written its last good content is used.
 * @throws PermanentError if the file cannot be used now
 */
export function fileAuthenticator(file: string, parse: Parse, warn: (what: string) => void): Authenticator {
  let current = load(file, parse);
  let lastWarning: string | undefined;
  return (nonce) => {
    try {
      current = load(file, parse);
      lastWarning = undefined;
    } catch (error) {
      if (messageOf(error) !== lastWarning) warn(`${messageOf(error)}. The credentials that it last held are used`);
      lastWarning = messageOf(error);
    }
    return current(nonce);
  };
}

/** @throws PermanentError */
export function readText(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    throw new PermanentError(messageOf(error));
  }
}

function load(file: string, parse: Parse): Authenticator {
  // The client takes no Windows line endings.
  const authenticator = parse(Buffer.from(readText(file).replaceAll('\r', '')));
  try {
    authenticator();
    return authenticator;
  } catch {
    throw new PermanentError(`${file} is not a NATS credentials file`);
  }
}
