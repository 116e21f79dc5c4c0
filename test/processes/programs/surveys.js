import { reportSurvey } from '../fixtures/surveyor.js';

await reportSurvey();
