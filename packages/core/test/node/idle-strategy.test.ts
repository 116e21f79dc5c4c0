import { expect, test } from 'vitest';
import { IdleStrategy } from '../../src/node/idle-strategy.js';

function setUp({ awakeThreads = 2, awaitedAnswers = 0, answersPerSleep = 0, parksPerSleep = 0, cores = 2 }) {
  const thread = { awakeThreads, awaitedAnswers, answers: 0, sleeps: 0 };
  const sleep = () => {
    thread.sleeps++;
    thread.answers += answersPerSleep;
    thread.awakeThreads -= parksPerSleep;
  };
  return { thread, strategy: new IdleStrategy(thread, { pollMs: 1, cores, sleep }) };
}

/** How many of 1,000 idle periods the thread begins by looking again. `findsWork` says whether that look then succeeds. */
function countSecondLooks(strategy: IdleStrategy, findsWork: boolean): number {
  let count = 0;
  for (let period = 0; period < 1000; period++) {
    if (!strategy.shouldLookAgain(period * 10)) continue;
    count++;
    if (findsWork) strategy.foundWork();
    else expect(strategy.shouldLookAgain(period * 10 + 1)).toBe(false);
  }
  return count;
}

test('polling for an answer continues, though polling for the next request keeps missing', () => {
  const { thread, strategy } = setUp({});
  const polls = { forAnswer: 0, forWork: 0 };
  for (let request = 0; request < 1000; request++) {
    thread.awaitedAnswers = 1;
    polls.forAnswer += Number(strategy.shouldLookAgain(request * 10));
    strategy.foundWork();
    thread.awaitedAnswers = 0;
    if (!strategy.shouldLookAgain(request * 10 + 1)) continue;
    polls.forWork++;
    strategy.shouldLookAgain(request * 10 + 2);
  }
  expect(polls).toEqual({ forAnswer: 1000, forWork: 10 });
});

test('a thread polls for as long as that finds work, and seldom once it does not', () => {
  expect(countSecondLooks(setUp({}).strategy, true)).toBe(1000);
  expect(countSecondLooks(setUp({}).strategy, false)).toBe(10);
});

test.each([{ awakeThreads: 3 }, { awakeThreads: 1, cores: 1 }])('a thread does not poll with %o', (machine) => {
  expect(countSecondLooks(setUp(machine).strategy, true)).toBe(0);
});

test.each([
  ['gathers a part of many answers', { awakeThreads: 3, awaitedAnswers: 256, answersPerSleep: 25 }, 1000],
  ['would leave the others without work', { awakeThreads: 3, awaitedAnswers: 64, answersPerSleep: 64 }, 10],
  [
    'lets one thread run out of work while another owes many answers',
    { awakeThreads: 99, awaitedAnswers: 99, answersPerSleep: 4, parksPerSleep: 1 },
    10,
  ],
  ['saves no wake-up', { awakeThreads: 3, awaitedAnswers: 256, answersPerSleep: 1 }, 10],
  ['is for few answers', { awakeThreads: 3, awaitedAnswers: 8, answersPerSleep: 2 }, 0],
  ['would leave a core unused', { awakeThreads: 2, awaitedAnswers: 256, answersPerSleep: 25 }, 0],
])('sleeps in 1,000 idle periods, if a sleep %s', (_, situation, sleeps) => {
  const { thread, strategy } = setUp(situation);
  countSecondLooks(strategy, true);
  expect(thread.sleeps).toBe(sleeps);
});

test.each([
  [1, 1000, 1],
  [64, 1000, 3],
  [1000, 1000, 5],
  [1000, 0, 1],
])('after %i answers at once, with %i still awaited, a thread polls for %i poll times', (answers, awaited, times) => {
  const { thread, strategy } = setUp({ awaitedAnswers: awaited });
  const pollFrom = (start: number) => {
    let time = start;
    while (strategy.shouldLookAgain(time)) time++;
    return time - start;
  };
  thread.answers += answers;
  expect([pollFrom(0), pollFrom(10)]).toEqual([times, 1]);
});
