/** Keeps an actor at a breakpoint until the watchdog has killed two looping threads, one after the other. */
import { open, Session } from 'node:inspector';
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { ThreadActor } from '../../fixtures/actors/threads.js';

if (process.argv[2] === 'open') open(0, '127.0.0.1');
const config = parseString(`
  corecast.loglevel = off
  watched { type = PinnedDispatcher, blocked-thread-warning = 100ms, max-handler-time = 400ms }
`);
const system = await ActorSystem.start({ config });
const warned = new Set();
system.events.subscribe('threadBlocked', ({ handlers }) => warned.add(handlers[0]?.method));
const spawn = () => system.spawn(ThreadActor, { dispatcher: 'watched' });
const actor = spawn();
await system.ready(actor);

const session = new Session();
session.connect();
const next = (event, matches) =>
  new Promise((resolve) => session.on(`NodeWorker.${event}`, ({ params }) => matches(params) && resolve(params)));
const attached = next('attachedToWorker', () => true);
session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
const { sessionId } = await attached;
const send = (id, method) =>
  session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify({ id, method }) });
const received = (matches) => next('receivedMessageFromWorker', ({ message }) => matches(JSON.parse(message)));

const [enabled, paused] = [received(({ id }) => id === 1), received(({ method }) => method === 'Debugger.paused')];
send(1, 'Debugger.enable');
await enabled;
const answer = actor.ask.breakpoint().catch((error) => error.code);
await paused;
const loops = [];
for (let round = 0; round < 2; round++)
  loops.push(
    await spawn()
      .ask.loopForEver()
      .catch((error) => error.code),
  );
send(2, 'Debugger.resume');
console.log(JSON.stringify({ answer: await answer, loops, warned: [...warned] }));
session.disconnect();
await system.terminate();
