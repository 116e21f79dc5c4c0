/**
 * The roster, as the one key of a JetStream bucket.
 *
 * A write names the last sequence of the bucket's whole stream, besides the key's revision. Before 2.9.21 a replicated
 * bucket checks a revision only before it orders the writes, so that several can win; every replica checks the stream's
 * sequence as it applies them. The revision stays, so that most losers are refused before they are replicated.
 */
import { messageOf, type Stage } from '@corecast/core/remote';
import type { JetStreamClient } from '@nats-io/jetstream';
import type { KV, Kvm } from '@nats-io/kv';
import type { RosterStore } from '../membership/membership.js';
import { parseRoster, type Roster } from '../membership/roster.js';
import { Unworkable } from './unworkable.js';

const KEY = 'roster';
// JetStream's error codes.
const STREAM_NOT_FOUND = 10_059;
const WRONG_REVISION = [10_071, 10_164];
const NOT_CLUSTERED = 10_074;
const TOO_FEW_SERVERS = [10_005, 10_023];
/** The fewest that outlast the loss of one. Two would fail with either server, and one only with its own. */
const REPLICAS = 3;
/** How long two servers get to become three, since those that start together are not ready together. A guess. */
const THIRD_SERVER_MS = 3000;

export class RosterBucket {
  readonly #stage: Stage;
  readonly #client: JetStreamClient;
  readonly #buckets: Kvm;
  readonly #name: string;
  #bucket: KV | undefined;
  /** The stream's last sequence, as of the last read. */
  #sequence = 0;
  /** The revision of the last write, if that was refused. */
  #refused: number | undefined;
  #tooFewSince: number | undefined;

  constructor(stage: Stage, client: JetStreamClient, buckets: Kvm) {
    this.#stage = stage;
    this.#client = client;
    this.#buckets = buckets;
    this.#name = `corecast_${stage.settings.cluster.name}`;
  }

  async read(): ReturnType<RosterStore['read']> {
    this.#bucket ??= await this.#open();
    const entry = await this.#get(this.#bucket).catch((error) => {
      if (error?.code === STREAM_NOT_FOUND) this.#bucket = undefined;
      throw error;
    });
    if (entry?.operation !== 'PUT') return { roster: undefined, revision: entry?.revision ?? 0 };
    try {
      return { roster: parseRoster(entry.string()), revision: entry.revision };
    } catch (error) {
      throw new Unworkable(`the roster in the bucket ${this.#name} cannot be used: ${messageOf(error)}`);
    }
  }

  /** @param revision of the last read */
  async write(roster: Roster, revision: number): Promise<boolean> {
    const expect = { lastSubjectSequence: revision, lastSequence: this.#sequence };
    try {
      await this.#client.publish(`$KV.${this.#name}.${KEY}`, JSON.stringify(roster), { expect });
      this.#refused = undefined;
      return true;
    } catch (error) {
      if (!WRONG_REVISION.includes((error as { code: number }).code)) throw error;
      this.#refused = revision;
      return false;
    }
  }

  async #get(bucket: KV): ReturnType<KV['get']> {
    let entry = await bucket.get(KEY);
    let sequence = 0;
    // The stream has moved on without the key: it has been purged, or someone has written another.
    if ((entry?.revision ?? 0) === this.#refused) {
      sequence = (await bucket.status()).streamInfo.state.last_seq;
      entry = await bucket.get(KEY);
    }
    this.#sequence = Math.max(sequence, entry?.revision ?? 0);
    return entry;
  }

  /** A server does not say how many others have JetStream, so `auto` asks for three and learns from the refusal. */
  async #open(): Promise<KV> {
    const { clock, reports, settings } = this.#stage;
    const { nats, joinTimeoutMs } = settings.cluster;
    if (nats.replicas !== undefined) return this.#create(nats.replicas);
    try {
      return await this.#create(REPLICAS);
    } catch (error) {
      const { code } = error as { code: number };
      if (code === NOT_CLUSTERED) return this.#create(1);
      if (!TOO_FEW_SERVERS.includes(code)) throw error;
      const what = `NATS cannot keep ${REPLICAS} replicas of the bucket ${this.#name}`;
      this.#tooFewSince ??= clock.now();
      const waited = clock.now() - this.#tooFewSince >= Math.min(THIRD_SERVER_MS, joinTimeoutMs / 4);
      // Where the config lists three servers one is only down, and a bucket keeps the replicas that it is made with.
      if (!waited || nats.servers.length >= REPLICAS) {
        throw new Error(`${what}: ${messageOf(error)}. Start its other servers, or set corecast.cluster.nats.replicas`);
      }
      const bucket = await this.#create(1);
      reports.log('warn', {}, `${what}, so it has one: the cluster stops while that server is down`);
      return bucket;
    }
  }

  /** Opens one that exists, as it is. */
  #create(replicas: number): Promise<KV> {
    // A direct read may come from a replica that is behind.
    return this.#buckets.create(this.#name, { history: 1, replicas, allow_direct: false });
  }
}
