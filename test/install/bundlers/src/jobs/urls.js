export const JOBS = new URL('./jobs.js', import.meta.url);
