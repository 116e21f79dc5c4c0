const t=(u)=>import(u).then(()=>console.log(u,'ok'),e=>console.log(u,'ERR',e.message));
for (const u of ['./n.js','./a.cjs','./a.cjs?1','./n.js?1','./a.cjs?2']) await t(u);
const {importRetrying}=await import('../../packages/core/dist/threads/import-retry.js');
for (const f of ['n.js','m.js']) for (let i=0;i<3;i++) {globalThis.ok=i==2; await importRetrying(new URL(f,import.meta.url).href).then(()=>console.log(f,'ok'),e=>console.log(f,'ERR',e.message));}
