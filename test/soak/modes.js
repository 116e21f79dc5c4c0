/**
 * What differs between killing threads and killing processes. Each of `reasons` is a dispatcher that is named for the way its
 * thread is killed, and gives the reason that `threadLost` must report.
 */
const REASONS = { exit: 'exit', 'out-of-memory': 'out-of-memory', watchdog: 'watchdog' };

export const MODES = {
  thread: {
    reasons: REASONS,
    aimMs: 250,
    config: `
      exit = \${steady}
      out-of-memory = \${steady} { resource-limits { max-old-generation-size = 32MiB, max-young-generation-size = 4MiB } }
      watchdog = \${steady} { max-handler-time = 200ms }
    `,
  },
  process: {
    reasons: { ...REASONS, sigkill: 'exit' },
    aimMs: 300,
    config: `
      exit = \${steady} { isolation = process }
      out-of-memory = \${exit} { max-memory = 192MiB }
      watchdog = \${exit} { max-handler-time = 500ms }
      sigkill = \${exit}
    `,
  },
};
