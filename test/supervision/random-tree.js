import { Actor } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { deedsIn, nodeClass } from './random-node.js';
import { stageOf, World } from './world.js';

const THREADS = 3;
/** Longer than any chain of timeouts and backoffs in a run. */
const AGES = 3_600_000;

/** Runs one random tree, and returns the world with the faults that it saw. */
export async function runRandomTree(seed, sabotage = () => {}) {
  // An error's size decides when a ring is full, so with stacks a seed would depend on where the files are.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return await run(seed, sabotage);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

async function run(seed, sabotage) {
  const world = new World(seed);
  const config = {
    corecast: {
      cores: THREADS,
      'max-threads': 64,
      'ask-timeout': 'infinite',
      // Each level of a tree that hangs takes one stop-timeout.
      shutdown: { timeout: '10m' },
      wire: { 'ring-size': world.pick(['1KiB', '16KiB']) },
    },
    pinned: { type: 'PinnedDispatcher' },
  };
  const warn = (_, message) => {
    if (/was dropped/.test(message) && world.hangs) world.count('drop');
    else if (!/has used its/.test(message) && !(world.hangs && /still busy/.test(message))) world.complain(message);
  };
  const error = (_, message) => /did not stop/.test(message) && world.complain(message);
  const logger = { debug() {}, info() {}, warn, error };
  const kit = await TestKit.start({ seed, config, logger });
  const { system } = kit;
  world.attach(kit, await system.resolve('/user'));
  const census = async () => {
    await surveyThreads(world);
    return world.stages.map((stage) => ({ slot: stage.slot, ...stage.census() })).sort((a, b) => a.slot - b.slot);
  };
  const before = await census();
  sabotage(world);

  const { send, spawn, stop, ready } = deedsIn(world, nodeClass(world), system, world.main);
  const tops = [];
  const plant = () => {
    const top = spawn();
    if (top !== undefined) tops.push(top);
    ready(top);
  };
  const storm = async (moves) => {
    world.stormy = true;
    plant();
    for (let move = 0; move < moves; move++) {
      const lot = world.below(100);
      if (lot < 60) send(world.pick(['tell', 'ask']));
      else if (lot < 65) plant();
      else if (lot < 67) stop(world.anyRef(world.main));
      else if (lot < 71 && world.kills) void world.kill(world.anyRef(world.main));
      else if (lot < 92) await fewTurns(world.below(12));
      else await kit.advance(world.pick([0, 10, 60]));
    }
  };
  for (let round = 0; round < 2; round++) {
    await storm(60);
    await kit.advance(world.pick([0, 100]));
    world.stormy = false;
    await kit.advance(AGES);
    // A handler that hangs holds its mailbox until the actor is stopped.
    if (world.hangs) continue;
    for (const ref of world.living) send('ask', world.refOn(world.main, ref));
    await kit.advance(AGES);
    world.audit();
  }
  for (const top of tops) stop(top);
  await kit.advance(AGES);
  world.audit();

  const after = await census();
  if (JSON.stringify(after) !== JSON.stringify(before)) world.complain(`tables have grown: ${JSON.stringify(after)}`);
  const { threads } = await system.stats();
  if (threads.length !== 1 + THREADS) world.complain(`threads are left: ${threads.map(({ thread }) => thread)}`);

  await storm(30);
  world.track(world.main, 'terminate()', system.terminate());
  await kit.advance(AGES);
  world.auditEnd();
  return world;
}

/** Has the world meet every thread of the default dispatcher, replacements included. */
async function surveyThreads(world) {
  class Surveyor extends Actor {
    preStart() {
      world.meet(stageOf(this.ctx.self));
    }
  }
  const { system } = world.kit;
  const pool = system.pool(Surveyor);
  await system.ready(pool);
  await system.stop(pool);
  await world.kit.settle();
}

async function fewTurns(count) {
  for (let left = count; left > 0; left--) await new Promise(setImmediate);
}
