// A trampoline: recursion that uses the heap. Ten thousand `+=` lines are ten thousand substitutions that each wait on the one before,
// far more than the call stack holds.

export interface Task<T> extends Generator<Task<unknown>, T, unknown> {}

/** `yield* call(task)` is `yield* task`, except that it takes no room on the call stack. */
export function* call<T>(task: Task<T>): Task<T> {
  return (yield task) as T;
}

export function run<T>(task: Task<T>): T {
  const stack: Task<unknown>[] = [task];
  let result: unknown;
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const step = top.next(result);
    if (step.done) {
      result = step.value;
      stack.pop();
    } else {
      stack.push(step.value);
    }
  }
  return result as T;
}
