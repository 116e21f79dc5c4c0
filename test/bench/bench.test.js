import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as define from '../../bench/cases/define.js';
import { CASES, caseNamed, casesMatching, narrowedTo } from '../../bench/cases/index.js';
import { launch } from '../../bench/harness/launch.js';
import { check, repeat, times } from '../../bench/harness/measure.js';
import { jobOf, MODES } from '../../bench/harness/modes.js';
import { runCases } from '../../bench/harness/rounds.js';
import { median, percentile, summarize } from '../../bench/harness/statistics.js';
import { caseTable } from '../../bench/report/case-table.js';
import { METRICS } from '../../bench/report/metrics.js';
import { Store } from '../../bench/report/store.js';
import { judge } from '../../bench/report/verdicts.js';
import { timeEchoes, timeRefusals } from '../../bench/workloads/echo.js';
import { sending, timeOneWay } from '../../bench/workloads/one-way.js';
import { valuesOf } from '../../bench/workloads/payloads.js';
import { Receiver } from '../../bench/workloads/receiver.js';
import { inCheckout, parsePage } from '../docs/manual.js';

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

function checkReferences(benchCase) {
  const { metric, also = [], goals = [], costs = [], contenders, about } = benchCase;
  const claims = [...goals, ...costs];
  const metrics = [metric, ...also, ...claims.flatMap((each) => each.metric ?? [])];
  expect(Object.keys(METRICS)).toEqual(expect.arrayContaining(metrics));
  const named = claims.flatMap(({ of = [], versus = [] }) => [of, versus].flat());
  expect(Object.keys(contenders)).toEqual(expect.arrayContaining(named));
  for (const mode of Object.values(MODES)) expect(about(jobOf(benchCase, mode))).not.toMatch(/undefined|NaN/);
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

  it('gives every case a round, and spare time to headline cases, other goals and the rest in turn', async () => {
    const cases = [
      caseOf('plain', ['p']),
      caseOf('goal', ['g'], { goals: [] }),
      caseOf('headline', ['h'], { goals: [], headline: true }),
      caseOf('long', ['L'], { goals: [], long: true }),
    ];
    expect((await play(cases)).order).toBe('hpgLhghgpp');
    expect((await play(cases, { budgetSeconds: 0 })).order).toBe('hpgL');
    const { order, results } = await play(cases, { budgetSeconds: 7 });
    expect([order, results.length]).toEqual(['hpgLhgh', 4]);
    expect((await play(cases, { budgetSeconds: 0, rounds: 2 })).order).toBe('ppgghhLL');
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

  it('takes a ratio within each round, so that a drift in speed cancels', () => {
    const drifting = resultOf({ ours: [10, 20, 20], peer: [30, 30, 60] });
    expect(judge(drifting, { versus: ['peer'], atLeast: 1 }).measured).toBe('3.00 ×');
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
  const [node20, node26] = ['20.1.0', '26.2.0'].map((node) => ({ node, hardware: 'A fast chip' }));
  const first = (ms) => resultOf({ ours: [ms], peer: [100] }, { goals: [{ versus: ['peer'], atLeast: 8 }] });
  const second = resultOf({ ours: { failed: 'broken' } }, { name: 'second', title: 'Second case' });
  const cases = [
    { ...first(1), headline: true, cell: { row: 'Ask', column: 'small' }, costs: [{ words: 'A call', metric: 'cpu' }] },
    second,
  ];
  const markers = ['headline', 'costs', 'behind'].map(
    (name) => `<!-- ${name}:start -->\nstale\n<!-- ${name}:end -->\n`,
  );

  function checkoutWith(page = `Before\n${markers.join('Between\n')}After\n`) {
    const root = mkdtempSync(join(tmpdir(), 'corecast-bench-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    mkdirSync(join(root, 'docs'));
    writeFileSync(join(root, 'docs/performance.md'), page);
    const read = (file) => readFileSync(join(root, file), 'utf8').replace(/ +/g, ' ');
    return { read, store: new Store(root, cases) };
  }

  it('regenerates both pages from every version of Node, the newest first', () => {
    const { read, store } = checkoutWith();
    store.write(node20, [second, first(20)]);
    const withVersion = first(10);
    withVersion.contenders[1].samples[0].version = 'Erlang/OTP 29';
    store.write(node26, [withVersion]);

    const summary = read('docs/performance.md');
    expect(summary).toMatch(/^Before\n.*Between.*Between.*After\n$/s);
    expect(summary).not.toMatch(/stale|Second case/);
    expect(summary).toContain('| First case | Speed against peer | ≥ 8 × | 100 k/s | 10.0 × ✓ | 50.0 k/s | 5.00 × ✗ |');
    expect(summary).toContain('- Node 26.2.0 and Erlang/OTP 29, on A fast chip');
    expect(summary).toContain('| Ask | peer | 10.0 µs (10.0 ×) |');
    expect(summary).toContain('| A call | 20.0 µs |');
    expect(summary).toContain('- First case. Speed against peer: 5.00 × on Node 20; the goal is ≥ 8 ×.');
    expect(read('bench/results/README.md')).toMatch(
      /### First case.*Node 26.*Node 20.*### Second case.*ours failed: broken/s,
    );
  });

  it('replaces only the cases that were run, and never mixes two machines', () => {
    const { read, store } = checkoutWith();
    store.write(node20, [first(20), second]);
    store.write(node20, [first(5)]);
    expect(JSON.parse(read('bench/results/node-20.json')).results).toEqual([first(5), second]);
    expect(read('docs/performance.md')).toContain('No goal is missed.');
    const other = { ...node20, hardware: 'Another chip' };
    expect(() => store.checkAccepts(other, [second])).toThrow('Run every case');
    store.checkAccepts(other, [first(5), second]);
  });

  it('refuses a page without the markers', () => {
    expect(() => checkoutWith('Only prose').store.checkAccepts(node20, [])).toThrow('<!-- headline:start -->');
  });

  it('are what the real pages show', () => {
    for (const [path, text] of new Store(inCheckout(''), CASES).pages()) expect(readFileSync(path, 'utf8')).toBe(text);
  });
});

describe('the workloads', () => {
  const once = { payload: 'record', calls: 3, messages: 3, paced: 4, warmUpMs: 0, measureMs: 0 };

  it.each(['record', 'nested', 'map'])('make the same %s values each time, and no two alike', (payload) => {
    const [one, other] = [valuesOf(payload), valuesOf(payload)];
    expect(one.valueAt(1)).toEqual(other.valueAt(1));
    expect(one.valueAt(1)).not.toEqual(one.valueAt(0));
  });

  it('refuse an echo that differs in a part that the checksum does not read', async () => {
    expect(await timeEchoes(once, structuredClone)).toMatchObject({ operations: 3, p50Ms: expect.any(Number) });
    await expect(timeEchoes(once, (value) => ({ ...value, account: '' }))).rejects.toThrow('Wrong result');
  });

  it('refuse an answer in place of a rejection', async () => {
    await expect(timeRefusals(once, async (value) => value)).rejects.toThrow('not refused');
  });

  it('refuse a link that loses a value', async () => {
    const timeLosing = (lost) => {
      const receiver = new Receiver(once.payload);
      let sent = 0;
      const send = (value) => (sent++ === lost ? undefined : receiver.take(value));
      return timeOneWay(once, { ...sending(once, send), collect: (traceNext) => receiver.collect(traceNext) });
    };
    expect(await timeLosing(-1)).toMatchObject({ operations: 3, p50Ms: expect.any(Number) });
    await expect(timeLosing(2)).rejects.toThrow('Wrong result');
  });
});

describe("the benchmark's README", () => {
  const { blocks } = parsePage('bench/README.md', readFileSync(inCheckout('bench/README.md'), 'utf8'));
  const textOf = (language) => blocks.find((each) => each.language === language).text;

  it('shows a case that is like the real ones', () => {
    const example = new Function(...Object.keys(define), `return ${textOf('js')}`)(...Object.values(define));
    expect(CASES.flatMap(Object.keys)).toEqual(expect.arrayContaining(Object.keys(example)));
    checkReferences(example);
  });

  it('profiles contenders that exist', () => {
    const commands = [...textOf('sh').matchAll(/bench\/one\.js (\S+) (\S+)/g)];
    expect(commands).not.toEqual([]);
    for (const [, name, contender] of commands) expect(caseNamed(name).contenders).toHaveProperty([contender]);
  });
});

describe('the cases', () => {
  it('have distinct names and titles, and refer only to what exists', () => {
    for (const key of ['name', 'title']) expect(new Set(CASES.map((each) => each[key])).size).toBe(CASES.length);
    CASES.forEach(checkReferences);
  });

  it('are chosen by name, by prefix or as the headline', () => {
    const namesOf = (pattern) => casesMatching(pattern).map(({ name }) => name);
    expect([namesOf('ask'), namesOf('ask*')]).toEqual([['ask'], ['ask', 'ask-256']]);
    expect(namesOf('headline')).toEqual(expect.arrayContaining(['pool-ask', 'skynet', 'start']));
  });

  it('can be narrowed to some peers, and keep the goals that those allow', () => {
    const { contenders, goals } = narrowedTo(['Erlang'], caseNamed('big'));
    expect([Object.keys(contenders), goals]).toEqual([['corecast', 'Erlang'], [{ versus: ['Erlang'], atLeast: 1 }]]);
    expect(narrowedTo(['none'], caseNamed('big')).goals).toEqual([]);
    expect(narrowedTo(['none'], caseNamed('placement')).contenders).toEqual(caseNamed('placement').contenders);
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
    ['placement', 'children'],
    ['counting', 'corecast'],
    ['pool-ask', 'poolifier'],
    ['parse', 'corecast'],
    ['parse', 'piscina'],
    ['urgent', 'corecast'],
    ['urgent', 'piscina'],
    ['cancel', 'corecast'],
    ['cancel', 'piscina'],
    ['via-stream-small', 'corecast'],
    ['via-push-small', 'postMessage'],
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
