import { ActorSystem, MemberLostError, serviceKey } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { check, stopwatch, sum, sumBelow, times } from '../harness/measure.js';
import { flood } from '../workloads/flood.js';
import { backToBack, withOtherProcess } from '../workloads/network.js';
import { RemoteActor } from './remote-actor.js';

const REMOTE_KEY = serviceKey('remote');

async function join(url, member, { leaseMs = 10_000 }) {
  const cluster = { member, lease: leaseMs, nats: { servers: [url] } };
  const system = await ActorSystem.start({ config: { corecast: { loglevel: 'error', cluster } } });
  await Cluster.join(system, { types: [RemoteActor] });
  return system;
}

export async function serve(url, job) {
  const system = await join(url, 'far', job);
  await system.receptionist.register(REMOTE_KEY, system.spawn(RemoteActor, { dispatcher: job.dispatcher }));
}

function withMember(job, measure) {
  return withOtherProcess(import.meta.url, job, async (url, other) => {
    const system = await join(url, 'near', job);
    const remote = await new Promise((resolve) =>
      system.receptionist.subscribe(REMOTE_KEY, ([ref]) => ref && resolve(ref)),
    );
    return measure(remote, system, other).finally(() => system.terminate());
  });
}

export function ask(job) {
  return withMember(job, (remote) => backToBack(job, (number) => remote.ask.echo(number)));
}

export function tell(job) {
  return withMember(job, (remote) =>
    flood(
      job,
      (number) => remote.tell.add(number),
      () => remote.ask.collect(),
    ),
  );
}

export function recover(job) {
  return withMember(job, async (_, system, other) => {
    let lost = 0;
    const echo = (number) =>
      system
        .entity(RemoteActor, String(number))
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
