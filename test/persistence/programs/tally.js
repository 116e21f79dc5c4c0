/** Ends with a reminder pending, a projection polling and a write under way. */
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { openJournal } from 'corecast/persistence';
import { Sums, Tally } from '../actors.js';

const config = parseString(`corecast.cores = 1, corecast.persistence.sqlite.path = ${JSON.stringify(process.argv[2])}`);
const system = await ActorSystem.start({ config });
await openJournal(system, { types: [Tally] });
system.spawn(Sums);
const tally = system.entity(Tally, 'a');
await tally.ask.addIn(365 * 24 * 3_600_000, 0);
console.log(JSON.stringify(await tally.ask.add(1)));
tally.tell.add(2);
await system.terminate();
