#!/usr/bin/env node
import { printable } from '@corecast/core/config';
import { ConfigError } from '@corecast/hocon';
import { HELP, parseCommand, UsageError } from './cli/command-line.js';
import { showConfig } from './cli/show-config.js';

// A reader that has seen enough, such as `head`, is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  const command = parseCommand(process.argv.slice(2));
  print(process.stdout, command.name === 'help' ? HELP : showConfig(command));
} catch (error) {
  if (error instanceof UsageError) {
    print(process.stderr, [`corecast: ${error.message}`, 'Try corecast --help.']);
    process.exitCode = 2;
  } else if (error instanceof ConfigError) {
    print(process.stderr, [`corecast: ${error.message}`]);
    process.exitCode = 1;
  } else {
    throw error;
  }
}

/** All output passes through here, so nothing from a file or an argument can steer the terminal or forge a line. */
function print(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  stream.write(`${lines.map(printable).join('\n')}\n`);
}
