/**
 * Keeps V8 from inlining the function that calls this. In the bundle the call is replaced with code that never runs,
 * and is longer than anything V8 will inline.
 *
 * V8 inlines a fixed amount into each function that it compiles. A large callee can use that up, and leave its own
 * small callees to be called. Whether it does depends on which of the two got hot first, and so differs from one process
 * to the next. A function that is compiled apart has the whole amount to itself.
 */
export function neverInlined(): void {}
