import cluster from 'node:cluster';
import { reportSurvey } from '../fixtures/surveyor.js';

if (cluster.isPrimary) cluster.fork();
else await reportSurvey().finally(() => process.disconnect());
