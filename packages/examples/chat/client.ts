/** Sends each line that is typed to the chat, and prints what the room says. */
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { WebSocket } from 'ws';

const [room = 'lobby', name = 'someone'] = process.argv.slice(2);
const socket = new WebSocket(`ws://127.0.0.1:${process.env.PORT ?? 3001}/?${new URLSearchParams({ room, name })}`);
socket.on('message', (line) => console.log(String(line)));
socket.on('close', () => process.stdin.destroy());
await once(socket, 'open');

createInterface({ input: process.stdin })
  .on('line', (line) => socket.send(line))
  .on('close', () => socket.close());
