const { isMainThread } = require('node:worker_threads');
const { Actor } = require('corecast');

class Till extends Actor {
  static module = __filename;

  where() {
    return isMainThread ? 'main' : 'worker';
  }
}

exports.Till = Till;
