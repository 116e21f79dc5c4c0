/** Stores a word in a file. Prints the actor's state and the projection's rows, or else why the store does not open. */
import { ActorSystem } from 'corecast';
import { caughtUp, openJournal, query } from 'corecast/persistence';
import { Tally, Words } from './tally.js';

const [path, word, driver = 'auto'] = process.argv.slice(2);
const system = await ActorSystem.start({ config: { corecast: { persistence: { sqlite: { path, driver } } } } });
try {
  await openJournal(system);
  system.spawn(Words);
  const state = await system.entity(Tally, 'a').ask.add(word);
  await caughtUp(system, Words);
  const rows = await query(system, 'SELECT word FROM words');
  console.log(`${state} | ${rows.map((row) => row.word)}`);
} catch (error) {
  console.log(error.message);
} finally {
  await system.terminate();
}
