import { readFileSync } from 'node:fs';
import { scratchFile } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { ownSystem } from '../fixtures/system.js';

export function recordingConfig(actor, file) {
  return `corecast.recording { actor = ${JSON.stringify(actor)}, file = ${JSON.stringify(file)} }
    corecast.persistence.sqlite.path = ":memory:"\n`;
}

/** Runs `act` on real threads, and ends the system. */
export async function record(actor, act, { file = scratchFile('test.recording'), config = '' } = {}) {
  const { system, logs } = await ownSystem(recordingConfig(actor, file) + config);
  await act(system);
  await system.terminate();
  return { file, logs: logs.items };
}

export function linesIn(file) {
  return readFileSync(file, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export async function replayAll(type, file, options, config) {
  const { kit } = await ownKit(config);
  const replay = await kit.replay(type, file, options);
  const steps = [];
  for await (const step of replay) steps.push(step);
  return { kit, replay, steps, methods: steps.map(({ method }) => method) };
}
