import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { ListenOptions, Socket } from 'node:net';
import { Actor } from 'corecast';
import { type WebSocket, WebSocketServer } from 'ws';
import { Room } from './room.js';

const HANDSHAKE_TIMEOUT_MS = 10_000;
const MAX_UNSENT_BYTES = 1024 * 1024;

/** Serves connections on its own thread, and joins each to the room that its URL names. */
export class Gateway extends Actor {
  static module = import.meta.url;
  readonly #http = createServer((_, response) => response.writeHead(426).end()).setTimeout(HANDSHAKE_TIMEOUT_MS);
  readonly #webSockets = new WebSocketServer({ server: this.#http, maxPayload: 4096 })
    .on('connection', (socket, request) => this.#join(socket, request))
    .on('error', (error) => console.error(`The server failed: ${error.message}`));

  serve(socket: Socket): void {
    this.#http.emit('connection', socket);
  }

  async listen(options: ListenOptions) {
    await once(this.#http.listen(options), 'listening');
    return this.#http.address();
  }

  protected override async postStop(): Promise<void> {
    this.#http.close();
    for (const socket of this.#webSockets.clients) socket.close(1001, 'The server is stopping');
    await new Promise((closed) => this.#webSockets.close(closed));
  }

  #join(socket: WebSocket, request: IncomingMessage): void {
    const query = new URLSearchParams(request.url?.split('?')[1]);
    const room = this.ctx.entity(Room, query.get('room') ?? 'lobby');
    const name = query.get('name') ?? 'someone';

    const user = this.ctx.expose({
      send(line: string) {
        if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
        else socket.send(line);
      },
    });
    room.tell.join(user, name);

    socket.on('message', (text) => room.tell.say(name, String(text)));
    socket.on('error', (error) => console.error(`A connection failed: ${error.message}`));
    socket.on('close', () => void this.ctx.stop(user));
  }
}
