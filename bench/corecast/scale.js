/** Very many actors, and very many queued messages. */
import { freemem } from 'node:os';
import { Actor, ActorSystem } from 'corecast';
import { Absent } from '../harness/absent.js';
import { check, repeat, stopwatch, sum, sumBelow } from '../harness/measure.js';
import { liveBytes } from '../harness/memory.js';
import { callMany } from '../workloads/echo.js';
import { seeded } from '../workloads/random.js';
import { spawnOnEachThread } from './each-thread.js';
import { Sink } from './one-way.js';
import { UNTIMED, withSystem } from './system.js';

/** The sender lets the workers catch up this often, so that the backlog between threads stays small. */
const CHUNK = 10_000;
/** How many refs are kept, to be asked. They are too few to affect the memory figure. */
const ASKED_ACTORS = 1000;

let startedHere = 0;

export class IdleActor extends Actor {
  static module = import.meta.url;

  preStart() {
    startedHere++;
  }

  echo(value) {
    return value;
  }
}

/** Reports on the thread that it lives on. */
export class Gauge extends Actor {
  static module = import.meta.url;

  started() {
    return startedHere;
  }

  bytes() {
    return liveBytes();
  }
}

export class GatedSink extends Sink {
  static module = import.meta.url;

  async waitFor(gate) {
    await gate.with(UNTIMED).ask.opened();
  }
}

/** Swapping, or the kernel's OOM killer, would take the machine down with the case. */
function requireFreeMemory(bytes) {
  if (freemem() < bytes) throw new Absent(`needs ${Math.ceil(bytes / 1e9)} GB of free memory`);
}

/** Puts a gauge on each worker. The result adds up their readings; for memory, the main thread's too. */
export async function gaugesOn(system) {
  const gauges = (await spawnOnEachThread(system, Gauge)).map((gauge) => gauge.with(UNTIMED));
  const total = async (read) => sum(await Promise.all(gauges.map(read)));
  return {
    started: () => total((gauge) => gauge.ask.started()),
    bytes: async () => (await total((gauge) => gauge.ask.bytes())) + liveBytes(),
  };
}

async function spawnIdleActors(system, actors) {
  const gauges = await gaugesOn(system);
  const before = await gauges.bytes();
  const random = seeded(0);
  const kept = [];
  const read = stopwatch();
  for (let spawned = 1; spawned <= actors; spawned++) {
    const ref = system.spawn(IdleActor);
    if (spawned === 1 || random(actors) < ASKED_ACTORS) kept.push(ref);
    if (spawned % CHUNK === 0 || spawned === actors) while ((await gauges.started()) < spawned);
  }
  const spent = read();
  check(await gauges.started(), actors);
  return { kept, spent, bytesEach: ((await gauges.bytes()) - before) / actors };
}

/** The system is left to end with the process: stopping millions of actors takes as long as the rest of the case. */
async function withIdleActors({ actors }, measure) {
  requireFreeMemory(actors * 1300);
  return measure(await spawnIdleActors(await ActorSystem.start(), actors));
}

export function idleActors(job) {
  return withIdleActors(job, ({ spent, bytesEach }) => ({ operations: job.actors, ...spent, bytesEach }));
}

export function manyActors(job) {
  return withIdleActors(job, async ({ kept, spent, bytesEach }) => {
    const askAll = () => callMany(CHUNK, 256, (index) => kept[index % kept.length].ask.echo(index));
    const sample = await repeat(job, { operations: CHUNK, answer: sumBelow(CHUNK) }, askAll);
    return { ...sample, bytesEach, spawnMs: spent.wallMs / job.actors };
  });
}

/** Fills the mailbox of an actor that is waiting. Returns a function that unblocks the actor and resolves with its total. */
async function fill(system, gauges, messages) {
  const sink = system.spawn(GatedSink, { args: ['number'] });
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  sink.tell.waitFor(system.expose({ opened: () => opened }));
  for (let sent = 1; sent <= messages; sent++) {
    sink.tell.take(sent - 1);
    if (sent % CHUNK === 0 || sent === messages) await gauges.started();
  }
  return () => {
    open();
    return sink
      .with(UNTIMED)
      .ask.collect()
      .then(({ total }) => total);
  };
}

export function longQueue(job) {
  const { messages } = job;
  const batch = { operations: messages, answer: sumBelow(messages) };
  requireFreeMemory(messages * 300);
  return withSystem(async (system) => {
    const gauges = await gaugesOn(system);
    const before = await gauges.bytes();
    // The pass that measures memory is not timed, since it forces a collection. For a long queue it is warm-up enough.
    const drain = await fill(system, gauges, messages);
    const bytesEach = ((await gauges.bytes()) - before) / messages;
    check(await drain(), batch.answer);
    const warmUpMs = messages > 10 * CHUNK ? 0 : job.warmUpMs;
    const sample = await repeat({ ...job, warmUpMs }, batch, async () => (await fill(system, gauges, messages))());
    return { ...sample, bytesEach };
  });
}
