/** Takes the name of a scenario, and where its code runs: in an `actor`, a `task`, or a `nested` task made on a worker. */
import { once } from 'node:events';
import { ActorSystem } from 'corecast';
import { Routee } from '../../fixtures/actors/routee.js';
import { ISOLATION } from '../../fixtures/isolation.js';
import { blockUntil, createTimeline, until } from '../../fixtures/timeline.js';
import { Printer } from '../fixtures/printer.js';

const [scenario, place] = process.argv.slice(2);
const system = await ActorSystem.start({ config: { corecast: { cores: 2, loglevel: 'off', ...ISOLATION } } });
const PLACES = {
  actor: () => system.spawn(Printer),
  task: () => system.tasks(Printer.module),
  nested: () => system.spawn(Routee).ask.ownTasks(Printer.module),
};
const [one, other] = [await PLACES[place](), await PLACES[place]()];
const timeline = createTimeline();

const SCENARIOS = {
  async asks() {
    for (let round = 0; round < 50; round++) {
      await one.ask.print('a', 'b');
      console.log('answered');
    }
  },
  async hangs() {
    one.tell.printAndEnd('hang', timeline);
    await until(timeline, 'printed');
  },
  async exits() {
    await one.ask.printAndEnd('exit', timeline).catch(() => console.log('lost'));
  },
  async 'main exits'() {
    await one.ask.print();
    one.tell.printAndEnd('hang', timeline);
    blockUntil(timeline, 'printed');
    process.exit(0);
  },
  counts: () => new Promise((finish) => one.tell.count(0, 499, other, system.expose({ finish }))),
  async long() {
    const printing = [one.ask.printLong('a', 20, 100_000), other.ask.printLong('b', 20, 100_000)];
    for (let line = 0; line < 20; line++) console.log('m'.repeat(100_000));
    await Promise.all(printing);
  },
  async floods() {
    const printed = new Int32Array(new SharedArrayBuffer(4));
    const { write } = process.stdout;
    process.stdout.write = (chunk, ...rest) => {
      if (chunk.length > 0) Atomics.add(printed, 0, 1);
      return write.call(process.stdout, chunk, ...rest);
    };
    console.error(JSON.stringify(await one.ask.flood(1000, 20_000, printed)));
  },
  async 'floods a blocked main thread'() {
    await one.ask.print();
    one.tell.printLong('a', 150, 10_000);
    one.tell.printAndEnd('hang', timeline);
    blockUntil(timeline, 'printed');
    process.exit(0);
  },
  async 'has no reader'() {
    process.stderr.write('started\n');
    await once(process.stdin.resume(), 'end');
    await one.ask.flood(20, 10, new Int32Array(1));
    await one.ask.flood(200, 10_000, new Int32Array(1));
  },
  async pipes() {
    console.error(String(await one.ask.pipeOut(200, 10_000)));
  },
};
await SCENARIOS[scenario]();
await system.terminate({ timeout: scenario === 'hangs' ? 0 : 30_000 });
