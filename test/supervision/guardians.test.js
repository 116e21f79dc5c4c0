import { ConfigError, oneForOne } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { describe, expect, test } from 'vitest';
import { outcomeOf, raise } from '../fixtures/helpers.js';
import { scenario } from './fixtures/simulated-tree.js';

const KEY = 'guardian-supervisor-strategy';
const guardian = (value) => `corecast.actor.${KEY} = "${value}"`;
const moduleExport = (file, name) => `${new URL(file, import.meta.url)}#${name}`;

describe('/user', () => {
  for (const [directive, expected] of [
    ['resume', { value: 2 }],
    ['restart', { value: 1 }],
    ['stop', { code: 'ACTOR_STOPPED' }],
  ]) {
    scenario(
      `follows ${directive}, but stops an actor that cannot start`,
      async ({ system, spawn, fail, kit }) => {
        const actor = await spawn(undefined, 'actor');
        await actor.ask.count();
        await fail(actor);
        const answer = outcomeOf(actor.ask.count());
        await spawn(undefined, 'broken', { preStart: () => raise('no') });
        await kit.settle();
        expect(answer).toMatchObject(expected);
        expect(await system.resolve('/user/broken')).toBeUndefined();
      },
      guardian(directive),
    );
  }

  scenario(
    'follows a strategy that a module exports',
    async ({ spawn, fail, takeHistory }) => {
      const [a] = [await spawn(undefined, 'a'), await spawn(undefined, 'b')];
      await fail(a);
      expect(takeHistory()).toContain('b postRestart');
      await fail(a);
      expect(takeHistory().sort()).toEqual(['a postStop', 'b postStop']);
    },
    guardian(moduleExport('./fixtures/strategies.js', 'together')),
  );

  test.each([
    ['./absent.js', 'together'],
    ['./fixtures/strategies.js', 'absent'],
    ['./fixtures/strategies.js', 'notAStrategy'],
  ])('makes start reject for %s#%s', async (file, name) => {
    const start = TestKit.start({ config: { corecast: { actor: { [KEY]: moduleExport(file, name) } } } });
    await expect(start).rejects.toThrow(ConfigError);
    await expect(start).rejects.toThrow(KEY);
  });
});

describe('a failure that reaches the root', () => {
  scenario(
    'stops every actor, with the log of its postStop written, and rejects whenTerminated',
    async ({ system, spawn, fail, takeHistory, logs }) => {
      const parent = await spawn(undefined, 'parent', { strategy: oneForOne({ decide: () => 'escalate' }) });
      const child = await spawn(parent, 'child');
      await spawn(undefined, 'bystander', { postStop: ({ ctx }) => ctx.log.info('goodbye') });
      takeHistory();
      await fail(child);
      await expect(system.whenTerminated).rejects.toThrow('boom');
      expect(takeHistory().sort()).toEqual(['bystander postStop', 'child postStop', 'parent postStop']);
      expect(logs).toContain('info goodbye');
      expect(logs.filter((line) => line.startsWith('fatal'))).toHaveLength(1);
    },
    guardian('escalate'),
  );

  scenario(
    'may be a failure to start',
    async ({ system, spawn }) => {
      await spawn(undefined, 'broken', { construct: () => raise('no') });
      await expect(system.whenTerminated).rejects.toMatchObject({ code: 'ACTOR_INIT' });
    },
    guardian('escalate'),
  );
});

scenario('/system outlives /user', async ({ system, spawn, run, kit }) => {
  const probe = kit.probe();
  const actor = await spawn(undefined, 'actor', {
    postStop: (instance) => instance.ref.ask.goodbye().then(() => instance.ref.tell.gone()),
  });
  await run(actor, (instance, ref) => void Object.assign(instance, { ref }), probe.ref);
  const termination = system.terminate();
  (await probe.expect('goodbye')).reply();
  await termination;
  expect(probe.ref.path).toMatch(/^\/system\//);
  expect(await probe.expect()).toEqual({ method: 'gone', args: [] });
});
