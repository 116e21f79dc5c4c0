import { ActorSystem, MemberLostError, serviceKey } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { check, stopwatch, sum, sumBelow, times } from '../harness/measure.js';
import { backToBack, withOtherProcess } from '../workloads/network.js';
import { flood } from '../workloads/payloads.js';
import { Far } from './far.js';

const FAR = serviceKey('far');

async function join(url, member, { leaseMs = 10_000 }) {
  const cluster = { member, lease: leaseMs, nats: { servers: [url] } };
  const system = await ActorSystem.start({ config: { corecast: { loglevel: 'error', cluster } } });
  await Cluster.join(system, { types: [Far] });
  return system;
}

export async function serve(url, job) {
  const system = await join(url, 'far', job);
  await system.receptionist.register(FAR, system.spawn(Far, { dispatcher: job.dispatcher }));
}

function withMember(job, measure) {
  return withOtherProcess(import.meta.url, job, async (url, other) => {
    const system = await join(url, 'near', job);
    const far = await new Promise((resolve) => system.receptionist.subscribe(FAR, ([ref]) => ref && resolve(ref)));
    return measure(far, system, other).finally(() => system.terminate());
  });
}

export function ask(job) {
  return withMember(job, (far) => backToBack(job, (number) => far.ask.echo(number)));
}

export function tell(job) {
  return withMember(job, (far) =>
    flood(
      job,
      (number) => far.tell.add(number),
      () => far.ask.collect(),
    ),
  );
}

export function recover(job) {
  return withMember(job, async (_, system, other) => {
    let lost = 0;
    const echo = (number) =>
      system
        .entity(Far, String(number))
        .ask.echo(number)
        .catch((error) => {
          if (!(error instanceof MemberLostError)) throw error;
          lost++;
          return echo(number);
        });
    const echoAll = async () => check(sum(await Promise.all(times(job.entities, echo))), sumBelow(job.entities));
    await echoAll();
    other.kill('SIGKILL');
    const read = stopwatch();
    await echoAll();
    const spent = read();
    if (lost === 0) throw new Error('No entity was on the member that was killed');
    return { operations: 1, ...spent };
  });
}
