/**
 * Keeps out a member whose store is not the one that the others use.
 *
 * A member that uses a store is marked so in the table. It may mark itself only in a table in which nobody else is
 * marked, or in which a marked member has read a random token that this one has just written to its own store. The
 * table changes by compare-and-set, so of two that join at once one sees the other's mark, and all marked members share
 * a store. An id kept in the store would not do: a copy of the file would have it too.
 */
import { randomUUID } from 'node:crypto';
import { type ActorScope, CorecastError } from '@corecast/core';
import { Entities, messageOf, SYSTEM_ENTITIES, type ThreadRuntime } from '@corecast/core/internal';
import { deleteToken, Journal, readToken, writeToken } from '@corecast/persistence/internal';
import { instanceOf, type MemberEntry } from './membership-table.js';

const RETRY_MS = 250;

export interface StoreCheckOptions {
  readonly scope: ActorScope;
  /** Whether the member lists a persistent class, and so will use its store. */
  readonly hostsPersistent: boolean;
  /** Asks another member whether it finds the token in its store. */
  findsToken(instance: string, token: string): Promise<boolean>;
  /** Called when `compare` may have a new result. */
  onResult(): void;
}

export class StoreCheck {
  /** Why the last comparison failed, if it did. */
  lastError: string | undefined;
  readonly #runtime: ThreadRuntime;
  readonly #options: StoreCheckOptions;
  /** By instance, whether each member that has answered has this member's store. */
  readonly #sameStore = new Map<string, boolean>();
  #comparing = false;

  constructor(runtime: ThreadRuntime, options: StoreCheckOptions) {
    this.#runtime = runtime;
    this.#options = options;
  }

  /** Every use of the store goes through the journal, so a registered journal type shows that the store is in use. */
  get inUse(): boolean {
    const journal = `${SYSTEM_ENTITIES}/${Journal.typeName}`;
    return (
      this.#options.hostsPersistent || this.#runtime.extensions.get(Entities).types.some(({ path }) => path === journal)
    );
  }

  /** Says whether this member has the same store as the others. While that is unknown, it starts a comparison. */
  compare(others: readonly MemberEntry[]): 'same' | 'unknown' | CorecastError {
    const storeUsers = others.filter(({ usesStore }) => usesStore);
    const peer = storeUsers.find(({ id }) => this.#sameStore.has(instanceOf(id)));
    if (peer !== undefined) return this.#sameStore.get(instanceOf(peer.id)) ? 'same' : this.#refusal(peer);
    if (storeUsers.length === 0) return 'same';
    if (!this.#comparing) void this.#exchangeToken(storeUsers);
    return 'unknown';
  }

  /** Answers another member's comparison. */
  async hasToken(token: string): Promise<boolean> {
    return (await readToken(this.#options.scope, keyOf(token))) === token;
  }

  async #exchangeToken(storeUsers: readonly MemberEntry[]): Promise<void> {
    const token = randomUUID();
    let answered = false;
    const askOne = async ({ id, name }: MemberEntry): Promise<void> => {
      const same = await this.#options.findsToken(instanceOf(id), token).catch((error) => {
        throw new Error(`${name} could not read its own: ${messageOf(error)}`);
      });
      // Only the first answer counts, since the token may have been deleted before a later member looked.
      if (!answered) this.#sameStore.set(instanceOf(id), same);
      answered = true;
    };
    this.#comparing = true;
    try {
      await writeToken(this.#options.scope, keyOf(token), token);
      await Promise.any(storeUsers.map(askOne)).catch(({ errors }) => Promise.reject(errors[0]));
      this.lastError = undefined;
    } catch (error) {
      this.lastError = messageOf(error);
    }
    // A token that is left behind does no harm.
    await deleteToken(this.#options.scope, keyOf(token)).catch(() => {});
    this.#runtime.clock.after(answered ? 0 : RETRY_MS, () => {
      this.#comparing = false;
      this.#options.onResult();
    });
  }

  #refusal(peer: MemberEntry): CorecastError {
    const { cluster, persistence } = this.#runtime.settings;
    const { store } = persistence;
    // A URL may hold a password.
    const own = store.kind === 'sqlite' ? `the SQLite file ${store.path}` : 'a PostgreSQL database';
    return new CorecastError(
      'CLUSTER_JOIN',
      `The cluster ${cluster.name} refuses ${cluster.member}: its store, ${own}, is not the one that ${peer.name} ` +
        'uses. Give all members the same corecast.persistence: one PostgreSQL database, or on one machine one SQLite file',
    );
  }
}

function keyOf(token: string): string {
  return `cluster ${token}`;
}
