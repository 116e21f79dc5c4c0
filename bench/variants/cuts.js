/**
 * What is cut out of the built `runtime.js` to make each baseline: `[text, replacement, times it occurs = 1]`.
 * They cover the way of a tell or an ask from one thread to another. Timers, pools and failures are left as they are.
 */
export const CUTS = {
  unchanged: [],

  'no-counters': [
    ['countSent(this.#counts);', ''],
    ['this.#others++;', ''],
    ['this.outbound.meter.countReceived(frameCount - this.#others);', ''],
    ['countMessage(this.#counts);', ''],
    ['this.place = 0;', ''],
    ['envelope.place = last.place + 1 & PLACE_MASK;', ''],
    // The countdown, and so every postmark.
    ['skips(this.#countdowns, method)', 'true', 2],
  ],

  // Each test for a feature becomes a constant, so V8 compiles neither it nor what it guards.
  'no-features': [
    ['this.#propagation?.scene', 'void 0', 2],
    ['this.#propagation?.tracing?.capture(scene?.trace)', 'void 0'],
    ['this.#propagation && hops', 'void 0'],
    ['this.#propagation === void 0', 'true', 2],
    ['this.#marksAll ?', 'false ?'],
    ['this.#marksAll &&', 'false &&'],
    ['!own && this.#exceedsHops(actor, envelope)', 'false'],
    ['this.#recorder?.starts', '(void 0)?.starts'],
  ],
};

export function applyCuts(source, cuts) {
  return cuts.reduce((code, [text, replacement, expected = 1]) => {
    const parts = code.split(text);
    if (parts.length - 1 === expected) return parts.join(replacement);
    throw new Error(`Update bench/variants/cuts.js: expected ${expected}, found ${parts.length - 1} of \`${text}\``);
  }, source);
}
