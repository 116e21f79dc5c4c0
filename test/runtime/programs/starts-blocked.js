/** Blocks the main thread from the start of its one worker until an actor there has run. */
import { ActorSystem } from 'corecast';
import { blockUntil, createBoard } from '../actors/board.js';
import { Printer } from '../actors/printer.js';

const system = await ActorSystem.start({ config: { corecast: { cores: 1 } } });
const board = createBoard();
system.spawn(Printer).tell.printAndEnd('hang', board);
blockUntil(board, 'printed');
await system.terminate({ timeout: 0 });
