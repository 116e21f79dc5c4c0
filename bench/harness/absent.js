/** Thrown by a contender that this machine cannot run. It is reported, and is not a failure. */
export class Absent extends Error {}
