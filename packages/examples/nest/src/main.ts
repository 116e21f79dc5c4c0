/**
 * A NestJS service whose actors use injected services. It has its own package.json, since it needs Nest.
 *
 *   npm run build && cd packages/examples/nest && npm install && npm start
 *   curl localhost:3000/quotes/tea/3
 *   curl localhost:3000/quotes
 */
import { NestFactory } from '@nestjs/core';
import { AppModule } from './app.module.js';

const app = await NestFactory.create(AppModule, { logger: ['error', 'warn'] });
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(`Listening on ${await app.getUrl()}`);
