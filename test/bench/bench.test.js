import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CASES, caseNamed } from '../../bench/cases/index.js';
import { launch } from '../../bench/harness/launch.js';
import { check, repeat, times } from '../../bench/harness/measure.js';
import { jobOf, MODES } from '../../bench/harness/modes.js';
import { runCases } from '../../bench/harness/rounds.js';
import { median, percentile, summarize } from '../../bench/harness/statistics.js';
import { caseTable } from '../../bench/report/case-table.js';
import { METRICS } from '../../bench/report/metrics.js';
import { Store } from '../../bench/report/store.js';
import { judge } from '../../bench/report/verdicts.js';

/** A result in which each contender's runs took these many milliseconds for a thousand operations. */
function resultOf(runs, fields) {
  const contenders = Object.entries(runs).map(([name, walls]) =>
    Array.isArray(walls)
      ? { name, samples: walls.map((wallMs) => ({ operations: 1000, wallMs, cpuMs: 2 * wallMs })) }
      : { name, samples: [], ...walls },
  );
  const words = { name: 'first', group: 'Some group', title: 'First case', about: 'About it.' };
  return { ...words, metric: 'rate', also: [], goals: [], contenders, ...fields };
}

describe('statistics', () => {
  it('takes the median of an odd or an even number of values', () => {
    expect([median([100, 9, 20]), median([4, 1, 30, 2])]).toEqual([20, 3]);
  });

  it('takes percentiles by nearest rank', () => {
    const values = times(200, (index) => 200 - index);
    expect([0, 50, 99, 100].map((percent) => percentile(values, percent))).toEqual([1, 100, 198, 200]);
  });

  it('gives a spread only for several values', () => {
    expect(summarize([12, 8, 10])).toEqual({ median: 10, min: 8, max: 12, spread: 0.2 });
    expect(summarize([10]).spread).toBeUndefined();
  });
});

describe('checking', () => {
  it('forgives rounding in a fraction, and nothing else', () => {
    check(0.1 + 0.2, 0.3);
    for (const wrong of [1e12 + 1, Number.NaN, undefined, '1000000000000']) {
      expect(() => check(wrong, 1e12)).toThrow('Wrong result');
    }
  });

  it('counts the operations of a batch, and refuses a wrong answer', async () => {
    const once = (batch) => repeat({ warmUpMs: 0, measureMs: 0 }, { operations: 7, answer: 1 }, batch);
    expect(await once(() => 1)).toMatchObject({ operations: 7 });
    await expect(once(() => 2)).rejects.toThrow('expected 1, got 2');
  });
});

describe('rounds', () => {
  const caseOf = (name, names, fields) => {
    return { name, about: () => '', contenders: Object.fromEntries(names.map((each) => [each, null])), ...fields };
  };

  /** Each launch takes one second of a made-up clock. */
  async function play(cases, { budgetSeconds = 100, rounds, outcomes = {} } = {}) {
    const [order, results] = [[], []];
    const plan = {
      mode: { budgetSeconds, rounds: 3 },
      rounds,
      now: () => order.length * 1000,
      launch(_, contender) {
        order.push(contender);
        return outcomes[contender] ?? { sample: {} };
      },
    };
    for await (const result of runCases(cases, plan)) results.push(result);
    return { order: order.join(''), results };
  }

  it('interleaves the contenders, each round starting with another', async () => {
    expect((await play([caseOf('x', ['a', 'b', 'c'])])).order).toBe('abcbcacab');
  });

  it('runs long cases first and once, and fits the rest into the budget', async () => {
    const cases = [caseOf('x', ['a', 'b']), caseOf('y', ['c', 'd']), caseOf('z', ['L'], { long: true })];
    expect((await play(cases, { budgetSeconds: 9 })).order).toBe('Labbacddc');
    expect((await play(cases, { budgetSeconds: 0 })).order).toBe('Labcd');
    expect((await play(cases, { budgetSeconds: 0, rounds: 2 })).order).toBe('LLabbacddc');
  });

  it('goes on without a contender that failed or is absent', async () => {
    const outcomes = { a: { failed: 'broken' }, b: { absent: 'not installed' } };
    const { order, results } = await play([caseOf('x', ['a', 'b', 'c'])], { outcomes });
    expect(order).toBe('abccc');
    expect(results[0].contenders).toMatchObject([outcomes.a, outcomes.b, { samples: [{}, {}, {}] }]);
  });
});

describe('the report', () => {
  const runs = { ours: [9, 10, 20], slow: [100, 100, 100], fast: [40, 40, 40], gone: { absent: 'not installed' } };

  it.each([
    ['rate', { versus: ['slow'], atLeast: 8 }, { target: '≥ 8 ×', measured: '10.0 ×', met: true }],
    ['time', { versus: ['slow', 'fast'], atLeast: 20 }, { target: '≥ 20 ×', measured: '4.00 ×', met: false }],
    ['time', { of: 'slow', versus: ['fast'], atMost: 1.3 }, { target: '≤ 1.3 ×', measured: '2.50 ×', met: false }],
    ['rate', { metric: 'cpu', versus: ['fast'], atMost: 1.2 }, { own: '20.0 µs', measured: '0.250 ×', met: true }],
    ['time', { of: ['ours', 'slow'], versus: ['fast'], atLeast: 1 }, { own: '100 µs', measured: '0.400 ×' }],
    ['time', { atMost: 0.4 }, { target: '≤ 400 µs', measured: '10.0 µs', met: true }],
  ])('judges %s by %j', (metric, goal, verdict) => {
    expect(judge(resultOf(runs, { metric }), goal)).toMatchObject(verdict);
  });

  it('gives no verdict if one of the peers has no figure', () => {
    expect(judge(resultOf(runs), { versus: ['slow', 'gone'], atLeast: 1 }).met).toBeUndefined();
  });

  it('shows median, spread, CPU time and lead', () => {
    expect(caseTable(resultOf(runs))).toEqual([
      ['', 'Rate', 'Spread', 'CPU each', 'CPU / wall', 'Runs', 'Lead of ours'],
      ['ours', '100 k/s', '±31%', '20.0 µs', '200.0%', '3', ''],
      ['slow', '10.0 k/s', '±0%', '200 µs', '200.0%', '3', '10.0 ×'],
      ['fast', '25.0 k/s', '±0%', '80.0 µs', '200.0%', '3', '4.00 ×'],
      ['gone', 'absent', '', '', '', '', ''],
    ]);
  });

  it('rounds before it picks the unit', () => {
    expect([0.9999, 0].map(METRICS.time.format)).toEqual(['1.00 ms', '0 ns']);
  });
});

describe('stored results', () => {
  const [node20, node24] = ['20.1.0', '24.2.0'].map((node) => ({ node, hardware: 'A <fast> chip' }));
  const first = (ms) => resultOf({ ours: [ms], peer: [100] }, { goals: [{ versus: ['peer'], atLeast: 8 }] });
  const second = resultOf({ ours: { failed: 'broken' } }, { name: 'second', title: 'Second case' });

  function docsWith(page = 'Before\n<!-- results:start -->\nstale\n<!-- results:end -->\nAfter\n') {
    const docs = mkdtempSync(join(tmpdir(), 'corecast-bench-'));
    onTestFinished(() => rmSync(docs, { recursive: true }));
    writeFileSync(join(docs, 'performance.md'), page);
    const read = (file) => readFileSync(join(docs, file), 'utf8');
    return { docs, read, store: new Store(docs, [{ name: 'first' }, { name: 'second' }]) };
  }

  it('regenerates the page between its markers, from every version of Node', () => {
    const { docs, read, store } = docsWith();
    store.write(node24, [first(20)]);
    store.write(node20, [second, first(10)]);
    const page = read('performance.md').replace(/ +/g, ' ');
    expect(page).toMatch(/^Before\n<!-- results:start -->\n.*First case.*Second case.*<!-- results:end -->\nAfter\n$/s);
    expect(page).not.toContain('stale');
    expect(page).toContain('| 24.2.0 | A <fast> chip |');
    expect(page).toContain('| [First case](#first-case) | Speed against peer | ≥ 8 × | 10.0 × ✓ | 5.00 × ✗ |');
    expect(page).toContain('- ours failed: broken');
    expect(page).toContain('(performance/some-group-node-24.svg)');
    expect(readdirSync(join(docs, 'performance'))).toHaveLength(4);
    expect(read('performance/some-group-node-20.svg')).toMatch(/100 k\/s.*failed.*A &#60;fast&#62; chip/s);
  });

  it('replaces only the cases that were run, and never mixes two machines', () => {
    const { read, store } = docsWith();
    store.write(node20, [first(10), second]);
    store.write(node20, [first(5)]);
    expect(JSON.parse(read('performance/node-20.json')).results).toEqual([first(5), second]);
    const other = { ...node20, hardware: 'Another chip' };
    expect(() => store.checkAccepts(other, [second])).toThrow('Run every case');
    store.checkAccepts(other, [first(5), second]);
  });

  it('refuses a page without the markers, and the real page has them', () => {
    expect(() => docsWith('Only prose').store.checkAccepts(node20, [])).toThrow('<!-- results:start -->');
    new Store(fileURLToPath(new URL('../../docs', import.meta.url)), CASES).checkAccepts(node20, CASES);
  });
});

describe('the cases', () => {
  it('have distinct names and titles, and refer only to what exists', () => {
    for (const key of ['name', 'title']) expect(new Set(CASES.map((each) => each[key])).size).toBe(CASES.length);
    for (const benchCase of CASES) {
      const { metric, also = [], goals = [], contenders, about } = benchCase;
      expect(Object.keys(METRICS)).toEqual(expect.arrayContaining([metric, ...also]));
      const named = goals.flatMap(({ of = [], versus = [] }) => [of, versus].flat());
      expect(Object.keys(contenders)).toEqual(expect.arrayContaining(named));
      for (const mode of Object.values(MODES)) expect(about(jobOf(benchCase, mode))).not.toMatch(/undefined|NaN/);
    }
  });
});

describe('real processes', () => {
  function command(script, args, env = process.env) {
    const file = fileURLToPath(new URL(`../../bench/${script}`, import.meta.url));
    return new Promise((resolve) => {
      execFile(process.execPath, [file, ...args], { env }, (error, stdout, stderr) => {
        resolve({ code: error?.code ?? 0, stdout, stderr });
      });
    });
  }

  it('runs a case against its peer', async () => {
    const { code, stdout } = await command('run.js', ['--quick', '--only', 'tell-number', '--rounds', '1']);
    expect(stdout).toMatch(/corecast +[\d.]+ [kM]?\/s.*postMessage +[\d.]+ [kM]?\/s/s);
    expect(stdout).toMatch(/Speed against postMessage +≥ 8 × +[\d.]+ × [✓✗]/);
    expect(code).toBe(0);
  });

  it.each([
    ['tracing-tell', 'off'],
    ['tracing-ask', 'sdk'],
  ])('runs %s with %s', async (name, contender) => {
    const outcome = await launch(caseNamed(name), contender, { mode: MODES.quick, pace: 1 });
    expect(outcome).toMatchObject({ sample: { operations: expect.toSatisfy((value) => value > 0) } });
  });

  it('reports Erlang as absent where it is not installed', async () => {
    const { code, stdout } = await command('one.js', ['ping-pong', 'Erlang', '--quick'], { PATH: '' });
    expect([code, JSON.parse(stdout)]).toEqual([0, { absent: 'erl is not installed' }]);
  });

  it('ends a contender at its time limit, and says why another failed', async () => {
    const settings = { mode: MODES.quick, pace: 1 };
    const hurried = { ...caseNamed('idle'), limitSeconds: 0.001 };
    expect(await launch(hurried, 'corecast', settings)).toEqual({ failed: 'over its limit of 0.001 s' });
    expect(await launch(caseNamed('idle'), 'nobody', settings)).toEqual({ failed: 'ended with 2' });
  });

  it.each([
    [['--only', 'nothing'], 'There is no case "nothing"'],
    [['--quick', '--write'], 'too rough to publish'],
    [['--against', 'nobody'], '--against takes some of corecast, piscina'],
    [['--against', 'piscina', '--write'], '--write needs every peer'],
    [['--rounds', '0'], '--rounds takes a whole number'],
  ])('refuses %j', async (args, message) => {
    expect(await command('run.js', args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
