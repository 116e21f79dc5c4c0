import { connect } from '@nats-io/transport-node';
import { timeEchoes } from '../workloads/echo.js';
import { withOtherProcess } from '../workloads/network.js';
import { sending, timeOneWay } from '../workloads/one-way.js';
import { Receiver } from '../workloads/receiver.js';

function bytesOf(number) {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(number);
  return bytes;
}

const numberIn = ({ data }) => (data[0] | (data[1] << 8) | (data[2] << 16) | (data[3] << 24)) >>> 0;

export async function serve(url) {
  const nats = await connect({ servers: url });
  const on = (subject, handle) => nats.subscribe(subject, { callback: (_, message) => handle(message) });
  const receiver = new Receiver('number');
  on('echo', (message) => message.respond(JSON.stringify(message.json())));
  on('take', (message) => receiver.take(numberIn(message)));
  on('collect', (message) => message.respond(JSON.stringify(receiver.collect(message.json()))));
  await nats.flush();
}

function withConnection(job, measure) {
  return withOtherProcess(import.meta.url, job, async (url) => {
    // The client's own advice for speed: by default each request makes a stack trace.
    const nats = await connect({ servers: url, noAsyncTraces: true });
    return measure(nats).finally(() => nats.close());
  });
}

const REQUEST_OPTIONS = { timeout: 30_000 };

const request = (nats, subject, value) =>
  nats.request(subject, JSON.stringify(value), REQUEST_OPTIONS).then((reply) => reply.json());

export function ask(job) {
  return withConnection(job, (nats) => timeEchoes(job, (value) => request(nats, 'echo', value)));
}

export function tell(job) {
  return withConnection(job, (nats) =>
    timeOneWay(job, {
      ...sending(job, (number) => nats.publish('take', bytesOf(number))),
      collect: (traceNext) => request(nats, 'collect', traceNext),
    }),
  );
}
