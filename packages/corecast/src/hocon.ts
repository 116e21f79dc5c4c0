import { markConfigClass } from '@corecast/core/config';

export { Config, ConfigError, type Json, type Origin, parseFile, parseString } from '@corecast/hocon';

markConfigClass();
