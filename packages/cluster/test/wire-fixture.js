/** A member without NATS, whose one neighbour the test plays byte by byte. */
import { ActorSystem } from '@corecast/core';
import { Codec, engineOf } from '@corecast/core/remote';
import { onTestFinished } from 'vitest';
import { NatsGateway } from '../src/gateway/gateway.js';
import { emptyRoster } from '../src/membership/roster.js';
import { headBytes, readBatch, writeHead } from '../src/transport/batch.js';
import { Framer } from '../src/transport/framer.js';
import * as frames from '../src/transport/frames.js';
import { Types } from '../src/types.js';
import { Coin, Visitor } from './wire-actors.js';

export const [OWN_ID, PEER_ID] = ['aaaaaaaaaaaaaaaa.1', 'bbbbbbbbbbbbbbbb.1'];

/** A ref, as the neighbour holds it. */
export class Stem {
  constructor(text) {
    this.text = text;
  }
}

export function peerStem(name, serial = 9) {
  return `/remote/peer/user/${name}#${PEER_ID}:0:0:${serial}:0123456789abcdef`;
}

const codec = new Codec(
  {
    isRef: (value) => value instanceof Stem,
    flattenRef: ({ text }) => [text],
    reviveRef: ([text]) => new Stem(text),
    keyOf: (type) => type.key ?? (type === Coin ? 'type:coin' : undefined),
    classFor: (key) => (key === 'type:coin' ? Coin : undefined),
  },
  { maxBytes: 2 ** 24, maxDepth: 500 },
);
const framer = new Framer(codec, codec);

export function frame(kind, askId, ...values) {
  let written;
  const write = (bytes, length) => {
    written = Buffer.from(bytes.subarray(0, length));
  };
  framer.send({ write }, askId, framer.encode(kind, values));
  return written;
}

/** A frame around any bytes. */
export function rawFrame(kind, askId, body) {
  const head = Buffer.alloc(frames.HEAD_BYTES, kind);
  head.writeUInt32LE(askId, frames.ASK_ID_OFFSET);
  head.writeUInt32LE(body.length, frames.LENGTH_OFFSET);
  return Buffer.concat([head, body]);
}

export function batch(head, ...body) {
  const bytes = Buffer.concat([Buffer.alloc(headBytes(PEER_ID)), ...body]);
  writeHead(bytes, { sender: PEER_ID, number: 1, confirms: 0, view: 1, continues: false, ...head });
  return bytes;
}

function rosterOf(view, ids) {
  const entry = (id) => ({
    id,
    name: id === OWN_ID ? 'own' : 'peer',
    types: ['visitor'],
    singletons: [],
    leaving: false,
  });
  const seats = [{ id: OWN_ID, leaving: false }];
  return { ...emptyRoster(), view, members: ids.map(entry), from: seats, to: seats };
}

export async function startMember(config = {}, rootConfig = {}) {
  const corecast = { cores: 1, loglevel: 'off', cluster: { member: 'own', ...config }, ...rootConfig };
  const system = await ActorSystem.start({ config: { corecast } });
  const engine = engineOf(system);
  const { stage } = engine;
  const heard = [];
  let [sent, read, view, wake] = [0, 0, 1, () => {}];

  const send = (...body) => gateway.receive(OWN_ID, batch({ number: ++sent, confirms: read }, ...body));
  const publish = (_, bytes) => {
    const { number, body } = readBatch(bytes);
    // A link that has sent a batch again sends no other until it hears of that one.
    if (number > 0 && number <= read) setImmediate(() => gateway.receive(OWN_ID, batch({ number: 0, confirms: read })));
    if (number !== read + 1) return;
    read = number;
    framer.read(body, (kind, askId, values) => heard.push({ kind, askId, values }));
    wake();
  };
  const standing = { name: 'own', look() {}, finish() {}, stats() {} };
  const gateway = new NatsGateway(
    engine,
    { maxPayload: 2 ** 20, publish },
    new Types({ types: [Visitor, Coin] }),
    standing,
  );
  stage.gateway = gateway;
  stage.table.setLease(stage.clock.now() + 3_600_000);
  gateway.update(OWN_ID, rosterOf(view, [OWN_ID, PEER_ID]));
  onTestFinished(async () => {
    gateway.close();
    await system.terminate({ timeout: 4000 });
  });

  /** Takes the first frame that matches, and forgets those before it. */
  async function hear(matches) {
    while (!heard.some(matches)) {
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
    return heard.splice(0, heard.findIndex(matches) + 1).at(-1);
  }

  let lastAskId = 2 ** 29;
  return {
    system,
    stage,
    gateway,
    heard,
    send,
    hear,
    notice: (name) => hear(({ kind, values }) => kind === frames.NOTICE && values[0] === name),
    renew: () => gateway.update(OWN_ID, rosterOf(view, [OWN_ID, PEER_ID])),
    losePeer: () => gateway.update(OWN_ID, rosterOf(++view, [OWN_ID])),
    regainPeer: () => {
      [sent, read] = [0, 0];
      gateway.update(OWN_ID, rosterOf(++view, [OWN_ID, PEER_ID]));
    },
    stemOf: (ref) => gateway.tenure.passports.stemOf(ref),
    ask(stem, method, ...args) {
      const id = ++lastAskId;
      // Plain terms, in place of any that an earlier frame has left behind.
      send(
        frame(frames.TERMS, 0, 0, Infinity, false, 0),
        frame(frames.TARGET, 0, stem, method),
        frame(frames.MESSAGE, id, ...args),
      );
      return hear(({ askId }) => askId === id);
    },
  };
}
