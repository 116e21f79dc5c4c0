import { connect } from '@nats-io/transport-node';
import { flood } from '../workloads/flood.js';
import { backToBack, withOtherProcess } from '../workloads/network.js';

function bytesOf(number) {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(number);
  return bytes;
}

const numberIn = ({ data }) => (data[0] | (data[1] << 8) | (data[2] << 16) | (data[3] << 24)) >>> 0;

export async function serve(url) {
  const nats = await connect({ servers: url });
  const on = (subject, handle) => nats.subscribe(subject, { callback: (_, message) => handle(message) });
  let total = 0;
  on('echo', (message) => message.respond(message.data));
  on('add', (message) => {
    total += numberIn(message);
  });
  on('collect', (message) => {
    message.respond(String(total));
    total = 0;
  });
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

export function ask(job) {
  return withConnection(job, (nats) =>
    backToBack(job, (number) => nats.request('echo', bytesOf(number), REQUEST_OPTIONS).then(numberIn)),
  );
}

export function tell(job) {
  return withConnection(job, (nats) => {
    const collect = async () => Number((await nats.request('collect', '', REQUEST_OPTIONS)).string());
    return flood(job, (number) => nats.publish('add', bytesOf(number)), collect);
  });
}
