/**
 * A WebSocket chat. The sockets stay on the main thread; each room is an actor, and the rooms spread over the cores.
 *
 *   npm run example:chat
 *   npm run example:chat-client -- ROOM NAME   # in each of a few other terminals
 */
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { ActorSystem, type Ref } from 'corecast';
import { WebSocketServer } from 'ws';
import { Room } from './room.js';

const MAX_UNSENT_BYTES = 1024 * 1024;

const system = await ActorSystem.start({ config: { corecast: { shutdown: { signals: ['SIGTERM', 'SIGINT'] } } } });
const server = new WebSocketServer({ host: '127.0.0.1', port: Number(process.env.PORT ?? 3001), maxPayload: 4096 });
const rooms = new Map<string, { ref: Ref<Room>; users: number }>();

server.on('connection', (socket, request) => {
  const query = new URLSearchParams(request.url?.split('?')[1]);
  const [topic, name] = [query.get('room') ?? 'lobby', query.get('name') ?? 'someone'];

  const room = rooms.get(topic) ?? { ref: system.spawn(Room), users: 0 };
  rooms.set(topic, room);
  room.users++;

  // A socket cannot move to another thread, but a ref to it can.
  const user = system.expose({
    send(line: string) {
      if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
      else socket.send(line);
    },
  });
  room.ref.tell.join(user, name);

  socket.on('message', (text) => room.ref.tell.say(name, String(text)));
  socket.on('error', (error) => console.error(`A connection failed: ${error.message}`));
  socket.on('close', () => {
    void system.stop(user);
    if (--room.users > 0) return;
    rooms.delete(topic);
    void system.stop(room.ref, { drain: true });
  });
});

system.onShutdown('service-unbind', () => {
  for (const socket of server.clients) socket.close(1001, 'The server is stopping');
  return new Promise((closed) => server.close(closed));
});

await once(server, 'listening');
console.log(`Listening on ws://127.0.0.1:${(server.address() as AddressInfo).port}`);
