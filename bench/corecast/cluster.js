import { ActorSystem, MemberLostError, serviceKey } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { check, stopwatch, sum, sumBelow, times } from '../harness/measure.js';
import { idsInTurn, timeEchoes } from '../workloads/echo.js';
import { withOtherProcess } from '../workloads/network.js';
import { timeOneWay } from '../workloads/one-way.js';
import { tellsTo } from './one-way.js';
import { RemoteActor } from './remote-actor.js';

const REMOTE_KEY = serviceKey('remote');

async function join(url, member, types, { leaseMs = 10_000 }) {
  const cluster = { member, lease: leaseMs, nats: { servers: [url] } };
  const system = await ActorSystem.start({ config: { corecast: { loglevel: 'error', cluster } } });
  await Cluster.join(system, { types });
  return system;
}

export async function serve(url, job) {
  const system = await join(url, 'far', [RemoteActor], job);
  await system.receptionist.register(REMOTE_KEY, system.spawn(RemoteActor));
}

function withMember(job, types, measure) {
  return withOtherProcess(import.meta.url, job, async (url, other) => {
    const system = await join(url, 'near', types, job);
    const remote = await new Promise((resolve) =>
      system.receptionist.subscribe(REMOTE_KEY, ([ref]) => ref && resolve(ref)),
    );
    return measure(remote, system, other).finally(() => system.terminate());
  });
}

export function ask(job) {
  return withMember(job, [], (remote) => timeEchoes(job, (value) => remote.ask.echo(value)));
}

/** This member hosts no type, so every entity is on the other. */
export function askEntity(job) {
  const nextId = idsInTurn(job);
  return withMember(job, [], (_, system) =>
    timeEchoes(job, (value) => system.entity(RemoteActor, nextId()).ask.echo(value)),
  );
}

export function tell(job) {
  return withMember(job, [], (remote) => timeOneWay(job, tellsTo(remote, job)));
}

export function recover(job) {
  return withMember(job, [RemoteActor], async (_, system, other) => {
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
