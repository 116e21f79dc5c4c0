/** One ask between simulated threads, which share this one and so print in order. */
import { Actor } from 'corecast';
import { TestKit } from 'corecast/testkit';

class Echo extends Actor {
  echo(value) {
    return value;
  }
}

const kit = await TestKit.start({ seed: 1 });
await kit.system.spawn(Echo).ask.echo(1);
await kit.system.terminate();
