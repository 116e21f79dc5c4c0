/**
 * Keeps out a member whose store is not the one that the others use.
 *
 * A member that uses a store is marked so in the roster. It may mark itself only in a roster in which nobody else is
 * marked, or in which a marked member has read a random token that this one has just written to its own store. The
 * roster changes by compare-and-set, so of two that join at once one sees the other's mark, and all marked members share
 * a store. An id kept in the store would not do: a copy of the file would have it too.
 */
import { randomUUID } from 'node:crypto';
import { type ActorScope, CorecastError } from '@corecast/core';
import { messageOf, type Stage, SYSTEM_ENTITIES } from '@corecast/core/remote';
import { deleteToken, isPersistent, Journal, readToken, writeToken } from '@corecast/persistence/seams';
import type { Types } from '../types.js';
import { type Entry, instanceOf } from './roster.js';

const RETRY_MS = 250;

export interface TokenReaders {
  /** Has that member look for the token in its store. */
  findsToken(instance: string, token: string): Promise<boolean>;
}

export class SharedStore {
  /** Why the last comparison came to no result, if it did not. */
  trouble: string | undefined;
  readonly #stage: Stage;
  readonly #scope: ActorScope;
  readonly #readers: TokenReaders;
  readonly #hostsPersistent: boolean;
  readonly #onNews: () => void;
  /** By instance, whether each member that has answered has this member's store. */
  readonly #same = new Map<string, boolean>();
  #comparing = false;

  /** @param onNews is called when `compare` is worth calling again */
  constructor(stage: Stage, scope: ActorScope, types: Types, readers: TokenReaders, onNews: () => void) {
    this.#stage = stage;
    this.#scope = scope;
    this.#readers = readers;
    this.#hostsPersistent = [...types.actors.values()].some(isPersistent);
    this.#onNews = onNews;
  }

  /** Every use of the store goes through the journal, whose type any thread makes known first. */
  get inUse(): boolean {
    const journal = `${SYSTEM_ENTITIES}/${Journal.typeName}`;
    return this.#hostsPersistent || this.#stage.entities.types.some(({ path }) => path === journal);
  }

  /** Whether this member may mark itself among those others. While that is unknown, it sets about finding out. */
  compare(others: readonly Entry[]): 'same' | 'unknown' | CorecastError {
    const users = others.filter(({ usesStore }) => usesStore);
    const witness = users.find(({ id }) => this.#same.has(instanceOf(id)));
    if (witness !== undefined) return this.#same.get(instanceOf(witness.id)) ? 'same' : this.#refusal(witness);
    if (users.length === 0) return 'same';
    if (!this.#comparing) void this.#ask(users);
    return 'unknown';
  }

  /** For another member's comparison. */
  async hasToken(token: string): Promise<boolean> {
    return (await readToken(this.#scope, keyOf(token))) === token;
  }

  async #ask(users: readonly Entry[]): Promise<void> {
    const token = randomUUID();
    let answered = false;
    const askOne = async ({ id, name }: Entry): Promise<void> => {
      const same = await this.#readers.findsToken(instanceOf(id), token).catch((error) => {
        throw new Error(`${name} could not read its own: ${messageOf(error)}`);
      });
      // An answer that comes after the first may have looked when the token was gone.
      if (!answered) this.#same.set(instanceOf(id), same);
      answered = true;
    };
    this.#comparing = true;
    try {
      await writeToken(this.#scope, keyOf(token), token);
      await Promise.any(users.map(askOne)).catch(({ errors }) => Promise.reject(errors[0]));
      this.trouble = undefined;
    } catch (error) {
      this.trouble = messageOf(error);
    }
    // One that is left behind does no harm.
    await deleteToken(this.#scope, keyOf(token)).catch(() => {});
    this.#stage.clock.after(answered ? 0 : RETRY_MS, () => {
      this.#comparing = false;
      this.#onNews();
    });
  }

  #refusal(witness: Entry): CorecastError {
    const { cluster, persistence } = this.#stage.settings;
    const { store } = persistence;
    // A URL may hold a password.
    const own = store.kind === 'sqlite' ? `the SQLite file ${store.path}` : 'a PostgreSQL database';
    return new CorecastError(
      'CLUSTER_JOIN',
      `The cluster ${cluster.name} refuses ${cluster.member}: its store, ${own}, is not the one that ${witness.name} ` +
        'uses. Give all members the same corecast.persistence: one PostgreSQL database, or on one machine one SQLite file',
    );
  }
}

function keyOf(token: string): string {
  return `cluster ${token}`;
}
