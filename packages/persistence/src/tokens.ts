/** Two systems use the same store if one can read a random token that the other has just written. */
import type { ActorScope } from '@corecast/core';
import { journalIn } from './operations.js';

/** Resolves once every user of the store can read the token. It replaces an earlier one under that key. */
export function writeToken(scope: ActorScope, key: string, token: string): Promise<void> {
  return journalIn(scope, 'writeToken').ask.setToken(key, token);
}

export function readToken(scope: ActorScope, key: string): Promise<string | undefined> {
  return journalIn(scope, 'readToken').ask.token(key);
}

export function deleteToken(scope: ActorScope, key: string): Promise<void> {
  return journalIn(scope, 'deleteToken').ask.setToken(key, undefined);
}
