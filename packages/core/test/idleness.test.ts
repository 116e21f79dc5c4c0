import { expect, test } from 'vitest';
import { Idleness } from '../src/threads/idleness.js';

function setUp({ awakeThreads = 2, awaitedAnswers = 0, answersInANap = 0, parkInANap = 0, cores = 2 }) {
  const thread = { awakeThreads, awaitedAnswers, answers: 0, naps: 0 };
  const sleep = () => {
    thread.naps++;
    thread.answers += answersInANap;
    thread.awakeThreads -= parkInANap;
  };
  return { thread, idleness: new Idleness(thread, { pollMs: 1, cores, sleep }) };
}

/** How many of 1,000 idle spells it begins by looking again. `findsWork` says whether that look then succeeds. */
function lingerings(idleness: Idleness, findsWork: boolean): number {
  let count = 0;
  for (let spell = 0; spell < 1000; spell++) {
    if (!idleness.lingers(spell * 10)) continue;
    count++;
    if (findsWork) idleness.end();
    else expect(idleness.lingers(spell * 10 + 1)).toBe(false);
  }
  return count;
}

test('polling for an answer goes on paying, though polling for the next request does not', () => {
  const { thread, idleness } = setUp({});
  const polls = { forAnswer: 0, forWork: 0 };
  for (let request = 0; request < 1000; request++) {
    thread.awaitedAnswers = 1;
    polls.forAnswer += Number(idleness.lingers(request * 10));
    idleness.end();
    thread.awaitedAnswers = 0;
    if (!idleness.lingers(request * 10 + 1)) continue;
    polls.forWork++;
    idleness.lingers(request * 10 + 2);
  }
  expect(polls).toEqual({ forAnswer: 1000, forWork: 10 });
});

test('a thread polls for as long as that pays, and seldom once it does not', () => {
  expect(lingerings(setUp({}).idleness, true)).toBe(1000);
  expect(lingerings(setUp({}).idleness, false)).toBe(10);
});

test.each([{ awakeThreads: 3 }, { awakeThreads: 1, cores: 1 }])('a thread does not poll with %o', (machine) => {
  expect(lingerings(setUp(machine).idleness, true)).toBe(0);
});

test.each([
  ['gathers a part of many answers', { awakeThreads: 3, awaitedAnswers: 256, answersInANap: 25 }, 1000],
  ['would leave the others without work', { awakeThreads: 3, awaitedAnswers: 64, answersInANap: 64 }, 10],
  [
    'lets one run dry while another owes many',
    { awakeThreads: 99, awaitedAnswers: 99, answersInANap: 4, parkInANap: 1 },
    10,
  ],
  ['saves no wake-up', { awakeThreads: 3, awaitedAnswers: 256, answersInANap: 1 }, 10],
  ['is for few answers', { awakeThreads: 3, awaitedAnswers: 8, answersInANap: 2 }, 0],
  ['would leave a core unused', { awakeThreads: 2, awaitedAnswers: 256, answersInANap: 25 }, 0],
])('naps in 1,000 idle spells, if a nap %s', (_, situation, naps) => {
  const { thread, idleness } = setUp(situation);
  lingerings(idleness, true);
  expect(thread.naps).toBe(naps);
});
