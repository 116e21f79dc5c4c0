import { readFileSync } from 'node:fs';
import { messageOf } from '@corecast/core/remote';
import type { Authenticator } from '@nats-io/transport-node';
import { Unworkable } from './unworkable.js';

type Parse = (credentials: Uint8Array) => Authenticator;

/**
 * Reads the file at each attempt to connect, so that rotated credentials are used. The client closes for good if an
 * authenticator throws, so while the file is missing or half written the last good one stands in.
 * @throws Unworkable if it is no credentials file now
 */
export function fileAuthenticator(file: string, parse: Parse, trouble: (what: string) => void): Authenticator {
  let current = load(file, parse);
  let lastTrouble: string | undefined;
  return (nonce) => {
    try {
      current = load(file, parse);
      lastTrouble = undefined;
    } catch (error) {
      if (messageOf(error) !== lastTrouble) trouble(`${messageOf(error)}. The credentials that it last held are used`);
      lastTrouble = messageOf(error);
    }
    return current(nonce);
  };
}

/** @throws Unworkable */
export function readText(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    throw new Unworkable(messageOf(error));
  }
}

function load(file: string, parse: Parse): Authenticator {
  // The client takes no Windows line endings.
  const authenticator = parse(Buffer.from(readText(file).replaceAll('\r', '')));
  try {
    authenticator();
    return authenticator;
  } catch {
    throw new Unworkable(`${file} is not a NATS credentials file`);
  }
}
