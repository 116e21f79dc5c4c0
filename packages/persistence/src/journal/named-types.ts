import { resource } from '@corecast/core';
import { JOURNAL_MODULE } from '../journal-module.js';

/** Whether reminders and deliveries are stored only for classes that `openJournal` has named. The test kit provides false. */
export const namesRequired = resource(JOURNAL_MODULE, 'namesRequired', { create: () => true });
