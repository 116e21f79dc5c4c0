import { ActorSystem } from 'corecast'; import { W } from './mem-actor.js';
const n=+process.argv[2]; const rss=()=>Math.round(process.memoryUsage.rss()/2**20);
const s=await ActorSystem.start({config:{corecast:{loglevel:'off'},pinned:{type:'PinnedDispatcher'}}});
const refs=[]; for(let i=0;i<n;i++){const r=s.spawn(W,{dispatcher:'pinned'}); refs.push(r); await r.ask.ping()}
const a=rss(); if(process.argv[3]) for(const r of refs) await r.ask.all(refs);
console.log(n,a,rss(),Math.round(performance.now())); process.kill(process.pid,'SIGTERM');
