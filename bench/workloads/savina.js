/** The sequential parts of the actor workloads, and each batch's number of operations and expected answer. */
import { sum, sumBelow, times } from '../harness/measure.js';
import { seeded } from './random.js';

/** The small calculation that a fork-join worker does for each message. Gives 1. */
export function unitOfWork(angle) {
  return Math.round(Math.sin(angle) ** 2 + Math.cos(angle) ** 2);
}

/** Money only moves to a higher account, so accounts that wait for each other never form a cycle. */
export function forEachTransfer({ accounts, transfers }, visit) {
  const random = seeded(0);
  for (let made = 0; made < transfers; made++) {
    const from = random(accounts - 1);
    visit(from, from + 1 + random(accounts - 1 - from), 1 + random(1000));
  }
}

/** The boards with one more queen. A board lists the column of the queen in each row so far, the latest first. */
export function nextBoards(size, board) {
  const boards = [];
  for (let column = 0; column < size; column++) {
    const safe = board.every((other, row) => other !== column && Math.abs(other - column) !== row + 1);
    if (safe) boards.push([column, ...board]);
  }
  return boards;
}

export function countSolutions(size, board) {
  return board.length === size ? 1 : sum(nextBoards(size, board).map((next) => countSolutions(size, next)));
}

/** Expands a board into further boards or, from row `splitRows` on, counts its solutions. */
export function explore({ size, splitRows }, board) {
  if (board.length < splitRows) return { boards: nextBoards(size, board), solutions: 0 };
  return { boards: [], solutions: countSolutions(size, board) };
}

export const BATCHES = {
  pingPong: ({ pings }) => ({ operations: 2 * pings, answer: pings }),
  counting: ({ messages }) => ({ operations: messages, answer: messages }),
  threadRing: ({ actors, hops }) => ({ operations: hops, answer: hops % actors }),
  forkJoin: ({ actors, messagesEach }) => ({ operations: actors * messagesEach, answer: actors * messagesEach }),
  big({ actors, pingsEach }) {
    const partners = times(actors, seeded).flatMap((random) => times(pingsEach, () => random(actors)));
    return { operations: 2 * partners.length, answer: sum(partners) };
  },
  /** The answer is the sum of each balance times its account's number. */
  banking(job) {
    let answer = 0;
    forEachTransfer(job, (from, to, amount) => {
      answer += (to - from) * amount;
    });
    return { operations: job.transfers, answer };
  },
  nQueens: ({ size }) => ({ operations: 1, answer: countSolutions(size, []) }),
  skynet: ({ leaves }) => ({ operations: 1, answer: sumBelow(leaves) }),
};
