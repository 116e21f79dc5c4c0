import { Module, type OnApplicationShutdown } from '@nestjs/common';
import { ActorSystem } from 'corecast';
import { History } from './history.service.js';
import { Quoter } from './quoter.actor.js';
import { QuotesController } from './quotes.controller.js';

@Module({
  controllers: [QuotesController],
  providers: [
    History,
    { provide: ActorSystem, useFactory: () => ActorSystem.start() },
    {
      provide: Quoter,
      inject: [ActorSystem, History],
      // There must be one History, so it stays on the main thread and the actors get a ref to it.
      useFactory: (system: ActorSystem, history: History) => system.pool(Quoter, { args: [system.expose(history)] }),
    },
  ],
})
export class AppModule implements OnApplicationShutdown {
  constructor(private readonly system: ActorSystem) {}

  /** Nest calls this once the server has closed, so the actors answer every request that it has taken. */
  async onApplicationShutdown(): Promise<void> {
    await this.system.terminate();
  }
}
